// A target, run once for each row of a file.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { BadArgsError, DeniedError, Sandbox } from "stepbox";
import { ENDLESS, folder, hangingTool, runProgram } from "./support.js";

const DOUBLE = "export const main = (n) => 2 * n";
const LOOK_UP = "export const main = (n) => tools.look_up({ n })";
const READ = "import * as wmill from 'windmill-client'; export const main = (n) => wmill.getVariable('f/a/region')";

const sandbox = new Sandbox();

/** The paths of an input with these rows, and of an output that is not there yet. */
function filesOf(rows) {
  const place = folder();
  writeFileSync(join(place, "in.jsonl"), rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  return [join(place, "in.jsonl"), join(place, "out.jsonl")];
}

const numbers = (length) => filesOf(Array.from({ length }, (_, n) => ({ n })));
const lines = (path) => readFileSync(path, "utf8").split("\n").slice(0, -1).map((line) => JSON.parse(line));
const results = (path) => lines(path).map((line) => line.result);

test("a CSV file gives a CSV file", async () => {
  const place = folder();
  const [orders, totals] = [join(place, "orders.csv"), join(place, "totals.csv")];
  writeFileSync(orders, "Order,Qty,Price\n007,3,20\n008,many,5\n");
  const source = "export const main = (units: number, price: number, off: number) => ({ total: units * price - off })";
  const price = await sandbox.prepare(source, { language: "typescript" });

  const summary = await price.batch(pathToFileURL(orders), totals, { map: { Qty: "units" }, args: { off: 10 } });

  assert.deepEqual([summary.rows, summary.ok, summary.failed, summary.errors], [2, 1, 1, { bad_args: 1 }]);
  assert.equal(summary.stopped, null);
  for (const name of ["rowsPerS", "p50Us", "p90Us", "p99Us", "fuel"]) assert.equal(typeof summary[name], "number");
  const [header, first, second] = readFileSync(totals, "utf8").split("\n");
  assert.deepEqual([header, first], ["\uFEFFOrder,Qty,Price,total,status,error", "007,3,20,50,ok,"]);
  assert.match(second, /^008,many,5,,failed,.*many/);
});

test("the options for reading and writing apply", async () => {
  const place = folder();
  const [prices, output] = [join(place, "prices.csv"), join(place, "out.jsonl")];
  writeFileSync(prices, "city;price\nKöln;2,5\nBonn;4\n", "latin1");
  const source = "export function main(price: number) { console.log('hello'); return 2 * price }";
  const double = await sandbox.prepare(source, { language: "typescript" });
  await double.batch(prices, output, {
    encoding: "windows-1252",
    decimalComma: true,
    keep: ["city"],
    logs: true,
    limit: 1,
  });
  assert.deepEqual(lines(output).map((line) => [line.city, line.result, line.logs]), [["Köln", 5, "hello\n"]]);
});

test("a dash is an ordinary name", async () => {
  const place = folder();
  writeFileSync(join(place, "-"), '{"n": 21}\n');
  await runProgram(`
    import { Sandbox } from "stepbox";
    process.chdir(${JSON.stringify(place)});
    const double = await new Sandbox().prepare(${JSON.stringify(DOUBLE)});
    await double.batch("-", "out.jsonl");
  `);
  assert.deepEqual(results(join(place, "out.jsonl")), [42]);
});

test("only trusted shared arguments resolve references", async () => {
  const reference = "$var:f/a/region";
  const granted = new Sandbox({ variables: { "f/a/region": "north" }, allowVar: ["f/a/*"] });
  const echo = await granted.prepare("export const main = (own, shared) => [own, shared]");
  const [input, output] = filesOf([{ own: reference }]);
  await echo.batch(input, output, { args: { shared: reference } });
  assert.deepEqual(results(output), [[reference, reference]]);
  await echo.batch(input, output, { args: { shared: reference }, trustedArgs: true, force: true });
  assert.deepEqual(results(output), [[reference, "north"]]);
});

test("one step of a flow runs on the given state", async () => {
  const workspace = folder();
  const from = (expr) => ({ type: "javascript", expr });
  const script = {
    type: "rawscript",
    language: "bun",
    content: "export const main = (n, factor, base) => n * factor + base",
    input_transforms: { n: from("flow_input.n"), factor: from("flow_input.factor"), base: from("results.a") },
  };
  const modules = [{ id: "a", value: { type: "identity" } }, { id: "b", value: script }];
  mkdirSync(join(workspace, "f/a"), { recursive: true });
  writeFileSync(join(workspace, "f/a/x.flow.json"), JSON.stringify({ modules }));
  const flow = await new Sandbox({ workspace }).load("f/a/x");
  const [input, output] = numbers(3);
  await flow.batch(input, output, { step: "b", flowInput: { factor: 10 }, results: { a: 1 } });
  assert.deepEqual(results(output), [1, 11, 21]);
});

test("a row that fails at first is retried", async () => {
  const attempts = [0, 0, 0];
  const lookUp = ({ n }) => {
    attempts[n] += 1;
    if (attempts[n] === 1) throw new Error("try again");
    return n;
  };
  const target = await sandbox.prepare(LOOK_UP);
  const [input, output] = numbers(3);
  const summary = await target.batch(input, output, { tools: { look_up: lookUp }, retries: 2, rate: 1000 });
  assert.deepEqual([summary.ok, summary.retries, attempts, results(output)], [3, 3, [2, 2, 2], [0, 1, 2]]);
});

test("a resume runs failed rows again only if asked", async () => {
  const target = await sandbox.prepare(LOOK_UP);
  const [input, output] = numbers(4);
  const failing = { look_up: ({ n }) => (n === 1 ? Promise.reject(new Error("not found")) : n) };
  assert.equal((await target.batch(input, output, { tools: failing, limit: 3 })).failed, 1);

  const asked = [];
  const lookUp = ({ n }) => {
    asked.push(n);
    return n;
  };
  const options = { tools: { look_up: lookUp }, resume: true };
  const resumed = await target.batch(input, output, options);
  assert.deepEqual([resumed.rows, resumed.resumed, resumed.failed, asked], [4, 3, 1, [3]]);
  const retried = await target.batch(input, output, { ...options, retryFailed: true });
  assert.deepEqual([retried.ok, retried.failed, asked, results(output)], [4, 0, [3, 1], [0, 1, 2, 3]]);
});

test("an existing output is refused with the names of options", async () => {
  const double = await sandbox.prepare(DOUBLE);
  const [input, output] = numbers(2);
  writeFileSync(output, "precious");
  const refusal = { kind: "bad_args", name: "BatchError", message: /`resume`.*`force`/ };
  await assert.rejects(double.batch(input, output), refusal);
  assert.equal(readFileSync(output, "utf8"), "precious");
  await double.batch(input, output, { force: true });
  assert.deepEqual(results(output), [0, 2]);
});

test("a missing grant stops the batch early", async () => {
  const read = await new Sandbox({ variables: { "f/a/region": "north" } }).prepare(READ);
  const [input, output] = numbers(200);
  const { stopped, ok, rows } = await read.batch(input, output);
  assert.ok(stopped instanceof DeniedError && ok === 0 && rows < 200);
  assert.match(stopped.message, /allowVar: \["f\/a\/region"\]/);

  const whole = await read.batch(input, output, { force: true, keepGoing: true });
  assert.deepEqual([whole.stopped, whole.errors], [null, { denied: 200 }]);
});

test("an aborted batch can be resumed at once", async () => {
  const target = await sandbox.prepare(LOOK_UP);
  const [input, output] = numbers(5);
  const { hang, called } = hangingTool();
  const tools = { look_up: (args, context) => (args.n === 2 ? hang(args, context) : args.n) };
  const stop = new AbortController();

  const running = target.batch(input, output, { ...ENDLESS, tools, jobs: 1, signal: stop.signal });
  const toolSignal = await called;
  stop.abort();
  await assert.rejects(running, { name: "AbortError" });
  assert.ok(toolSignal.aborted);
  assert.ok(lines(output).length <= 2);

  const summary = await target.batch(input, output, { tools: { look_up: ({ n }) => n }, resume: true });
  assert.deepEqual([summary.ok, results(output)], [5, [0, 1, 2, 3, 4]]);
});

test("a wrong option is named, and nothing is written", async () => {
  const double = await sandbox.prepare(DOUBLE);
  const [input, output] = numbers(1);
  const mistakes = [
    [{ retry_failed: true }, TypeError, /no `retry_failed`.*retryFailed/],
    [{ jobs: "4" }, TypeError, /`jobs` takes a number, not string/],
    [{ keep: "order" }, TypeError, /`keep` takes an array/],
    [{ map: { Qty: 1 } }, TypeError, /`map.Qty` takes a string/],
    [{ args: [1] }, TypeError, /`args` takes an object/],
    [{ signal: true }, TypeError, /`signal` takes an AbortSignal/],
    [{ rate: Infinity }, BadArgsError, /`rate`: it is Infinity/],
    [{ rate: 0 }, BadArgsError, /`rate` is a number .* above 0/],
    [{ jobs: 1.5 }, BadArgsError, /`jobs` is a whole number from 1 to 10000, not 1.5/],
    [{ limit: -1 }, BadArgsError, /`limit` is a whole number/],
    [{ decimalComma: true, decimalPoint: true }, BadArgsError, /`decimalComma` or `decimalPoint`, not both/],
    [{ retryFailed: true }, BadArgsError, /`retryFailed` needs `resume`/],
    [{ flowInput: {} }, BadArgsError, /`flowInput` needs `step`/],
  ];
  for (const [options, errorClass, message] of mistakes) {
    const fits = (error) => error instanceof errorClass && message.test(error.message);
    await assert.rejects(double.batch(input, output, options), fits);
  }
  await assert.rejects(double.batch(input), { name: "TypeError", message: /`output`/ });
  assert.ok(!existsSync(output));
});
