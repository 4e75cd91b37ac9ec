import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BadArgsError, BusyError, FuelError, Sandbox, StepboxError } from "stepbox";
import { folder, hangingTool, required, runProgram } from "./support.js";

const sandbox = new Sandbox();
const value = async (session, code, args) => (await session.run(code, args)).unwrap();

test("state lasts from turn to turn, in each language", async () => {
  const first = { javascript: "let total = start", typescript: "let total: number = start", python: "total = start" };
  for (const [language, code] of Object.entries(first)) {
    const session = await sandbox.session({ language });
    await value(session, code, { start: 40 });
    assert.deepEqual([session.language, await value(session, "total + 2")], [language, 42]);
  }
});

test("turns, forks and closing take effect in the order of the calls", async () => {
  const session = sandbox.session();
  const numbers = Array.from({ length: 50 }, (_, n) => n);
  const turns = [session.run("const seen = []"), ...numbers.map((n) => session.run("seen.push(n)", { n }))];
  const [fork] = await Promise.all([session.fork(), session.run("seen.length = 0"), session.close(), ...turns]);
  assert.deepEqual(await value(fork, "seen"), numbers);
});

test("a turn that throws keeps its changes, and one that meets a limit is undone", async () => {
  const session = sandbox.session();
  const thrown = await session.run("let n = 1; throw new Error('no')");
  const stopped = await session.run("n = 2; for (;;);", {}, { fuel: 1e7 });
  assert.ok(stopped.error instanceof FuelError);
  assert.deepEqual([thrown.status, thrown.undone, stopped.undone], ["failed", false, true]);
  assert.equal(await value(session, "n"), 1);
});

test("a cancelled turn is undone, and its record lists the calls that happened", async () => {
  const { hang, called } = hangingTool();
  const session = sandbox.session({ tools: { hang, send: () => "sent" } });
  await value(session, "let n = 1");
  const controller = new AbortController();
  const turn = session.run("n = 2; await tools.send(); await tools.hang()", {}, { signal: controller.signal });
  await called;
  controller.abort();
  await assert.rejects(turn, { name: "AbortError" });
  const [sent] = session.cancelledTurn.calls;
  assert.deepEqual([sent.name, sent.status, sent.result], ["send", "ok", "sent"]);
  assert.equal(await value(session, "n"), 1);
  assert.equal(session.cancelledTurn, null);
});

test("a turn that is cancelled while it queues never runs, and does not wait", async () => {
  const { hang, called } = hangingTool();
  const session = sandbox.session({ tools: { hang } });
  const [first, second] = [new AbortController(), new AbortController()];
  const hanging = session.run("await tools.hang()", {}, { signal: first.signal });
  const queued = session.run("globalThis.ran = true", {}, { signal: second.signal });
  const last = value(session, "typeof ran");
  await called;
  second.abort();
  await assert.rejects(queued, { name: "AbortError" });
  first.abort();
  await assert.rejects(hanging, { name: "AbortError" });
  assert.equal(await last, "undefined");
});

test("a saved session is restored in another process, without repeating its calls", async () => {
  const session = sandbox.session({ language: "python", tools: { seven: () => 7 } });
  await value(session, "n = await tools.seven()");
  const file = join(folder(), "saved");
  writeFileSync(file, await session.save());
  const { stdout } = await runProgram(`
    import { readFileSync } from "node:fs";
    import { Sandbox } from "stepbox";
    const session = await new Sandbox().restore(readFileSync(${JSON.stringify(file)}));
    console.log(session.language, (await session.run("n * 6")).unwrap());`);
  assert.equal(stdout, "python 42\n");
});

test("what is not a saved session is refused", async () => {
  await assert.rejects(sandbox.restore(Buffer.from("nonsense")), StepboxError);
  await assert.rejects(sandbox.restore("text"), /`saved` takes bytes/);
});

test("a closed session says so, whether or not it was used", async () => {
  for (const method of ["close", Symbol.dispose, Symbol.asyncDispose]) {
    const [used, unused] = [sandbox.session(), sandbox.session()];
    await value(used, "1");
    for (const session of [used, unused]) {
      await session[method]();
      assert.equal((await session.run("1")).error.name, "SessionEnded");
      await assert.rejects(session.fork(), BadArgsError);
    }
  }
});

test("sessions are bounded in number, and closing one makes room", async () => {
  const small = new Sandbox({ executor: { maxSessions: 1, slots: 4 } });
  const [first, second] = [small.session(), small.session()];
  await value(first, "1");
  await assert.rejects(value(second, "2"), BusyError);
  await first.close();
  assert.equal(await value(second, "2"), 2);
});

test("three turns take a CSV file, compute, and return a chart and a workbook", async () => {
  const packages = [join(required("STEPBOX_TEST_PACKAGES"), "python")];
  const session = new Sandbox({ packages }).session({ language: "python" });
  const files = { "sales.csv": "region,units\nnorth,3\nsouth,5\nnorth,4\n" };
  const read = "import csv\nrows = list(csv.DictReader(open('sales.csv')))\nlen(rows)";
  assert.equal((await session.run(read, {}, { files })).unwrap(), 3);

  const compute = `
    from collections import Counter
    totals = Counter()
    for row in rows:
        totals[row["region"]] += int(row["units"])
    dict(totals)`;
  assert.deepEqual(await value(session, compute), { north: 7, south: 5 });

  const report = await session.run(`
    import openpyxl
    bars = (f'<rect y="{10 * n}" width="{units}" height="8"/>' for n, units in enumerate(totals.values()))
    with open("chart.svg", "w") as chart:
        chart.write(f'<svg xmlns="http://www.w3.org/2000/svg">{"".join(bars)}</svg>')
    book = openpyxl.Workbook()
    for row in totals.items():
        book.active.append(row)
    book.save("totals.xlsx")`);
  report.unwrap();
  assert.deepEqual(report.files.map((file) => file.path).sort(), ["chart.svg", "totals.xlsx"]);
  assert.match(report.file("chart.svg").toString(), /width="7".*width="5"/);

  const open = "import io, openpyxl\nlist(openpyxl.load_workbook(io.BytesIO(data)).active.values)";
  const data = report.file("totals.xlsx");
  const reread = await new Sandbox({ packages }).run(open, { data }, { language: "python" });
  assert.deepEqual(reread.unwrap(), [["north", 7], ["south", 5]]);
});
