import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import * as stepbox from "stepbox";
import { folder, hangingTool, repository } from "./support.js";

const { BadArgsError, Sandbox } = stepbox;
const sandbox = new Sandbox();

test("each language runs, and JavaScript is the default", async () => {
  const args = { a: 19, b: 23 };
  const record = await sandbox.run("console.log('adding'); a + b", args);
  assert.deepEqual([record.status, record.result, record.logs, record.error], ["ok", 42, "adding\n", null]);
  assert.ok(record.usage.fuel > 0 && record.usage.peakMemoryBytes > 0);

  const typescript = "export const main = (a: number, b: number) => a + b";
  assert.equal((await sandbox.run(typescript, args, { language: "typescript" })).unwrap(), 42);
  const python = "def add(a, b): return a + b";
  assert.equal((await sandbox.run(python, args, { language: "python", entrypoint: "add" })).unwrap(), 42);
});

test("prepared code has a schema and runs many times at once", async () => {
  const double = await sandbox.prepare("export const main = (n: number) => n * 2", { language: "typescript" });
  assert.deepEqual(double.schema.required, ["n"]);
  const numbers = Array.from({ length: 200 }, (_, n) => n);
  const results = await Promise.all(numbers.map(async (n) => (await double.run({ n })).unwrap()));
  assert.deepEqual(results, numbers.map((n) => n * 2));
});

test("a component is compiled by the helper process, in which the addon is preloaded", async () => {
  const uncached = new Sandbox({ executor: { cacheDir: folder(), slots: 2 } });
  const component = readFileSync(repository("guest-examples/components/add.wat"));
  const record = await uncached.run(component, { a: 2n ** 60n, b: 1 }, { language: "component" });
  assert.equal(record.unwrap(), 2n ** 60n + 1n);
});

test("source that is too deep for the parser fails as syntax", async () => {
  const record = await sandbox.run(`${"[".repeat(400_000)}${"]".repeat(400_000)}`);
  assert.ok(record.error instanceof stepbox.StepSyntaxError, record.error);
});

test("a failure is in the record, with the class of its kind", async () => {
  const failures = [
    ["throw new RangeError('no')", {}, stepbox.StepError, "exception"],
    ["function (", {}, stepbox.StepSyntaxError, "syntax"],
    ["for (;;);", { fuel: 1e7 }, stepbox.FuelError, "fuel"],
    ["await new Promise((done) => setTimeout(done, 600_000))", { timeout: 50 }, stepbox.StepTimeoutError, "timeout"],
    ["'x'.repeat(2000)", { maxResult: "1KiB" }, stepbox.ResultSizeError, "result_size"],
  ];
  for (const [code, options, errorClass, kind] of failures) {
    const record = await sandbox.run(code, {}, options);
    assert.ok(record.error instanceof errorClass && record.error instanceof stepbox.StepboxError, record.error);
    assert.deepEqual([record.status, record.error.kind], ["failed", kind]);
    assert.throws(() => record.unwrap(), (error) => error === record.error && error.record === record);
    assert.equal(JSON.parse(JSON.stringify(record)).error.kind, kind);
    assert.equal(JSON.parse(record.toJsonText()).error.kind, kind);
    assert.ok(record.toModelText().includes(record.error.name));
  }
});

test("an error has the step's own name, stack and properties", async () => {
  const code = "function fail() { throw Object.assign(new RangeError('no'), { a_b: 1 }) }\nfail()";
  const { error } = await sandbox.run(code);
  assert.deepEqual([error.name, error.message, error.extra], ["RangeError", "no", { a_b: 1 }]);
  assert.match(error.stepStack, /fail/);
});

test("advice names the package's options", async () => {
  const { error } = await sandbox.run("'x'.repeat(2000)", {}, { maxResult: 1000 });
  assert.match(error.message, /the option `maxResult`/);
  assert.deepEqual(error.fix, { action: "raise_limit", limit: "max_result" });
});

test("code that cannot be prepared rejects", async () => {
  await assert.rejects(sandbox.prepare("function ("), stepbox.StepSyntaxError);
});

test("a run's options replace the sandbox's, and undefined replaces nothing", async () => {
  const env = { WHO: "sandbox" };
  const own = new Sandbox({ env });
  env.WHO = "changed later";
  const who = async (options) => (await own.run("process.env.WHO", null, options)).unwrap();
  assert.equal(await who({ env: { WHO: "run" } }), "run");
  assert.equal(await who({ env: undefined }), "sandbox");
});

test("a seed and a time repeat a run", async () => {
  const now = new Date("2030-01-02T03:04:05Z");
  const draw = async (seed) => (await sandbox.run("[Math.random(), Date.now()]", {}, { seed, now })).unwrap();
  const first = await draw(2n ** 64n - 1n);
  assert.deepEqual(await draw(2n ** 64n - 1n), [first[0], now.getTime()]);
  assert.notEqual((await draw(1))[0], first[0]);
});

test("an option with a wrong name or type throws at once", () => {
  assert.throws(() => new Sandbox({ max_calls: 1 }), { name: "TypeError", message: /no `max_calls`.*maxCalls/ });
  assert.throws(() => new Sandbox({ allowNet: "example.com" }), /`allowNet` takes an array, not string/);
  assert.throws(() => new Sandbox({ env: { A: 1 } }), /`env.A` takes a string, not number/);
  assert.throws(() => new Sandbox({ executor: { slot: 1 } }), /`executor` has no `slot`/);
  assert.throws(() => new Sandbox({ timeout: "5000" }), /needs a unit/);
  assert.throws(() => new Sandbox({ seed: -1 }), BadArgsError);
  assert.throws(() => new Sandbox({ secrets: { "u/a/key": { value: "x", hosts: [] } } }), /bound to no host/);
  assert.throws(() => new Sandbox({ test: false, skipWaits: true }), /`test` is off/);
});

test("a wrong value rejects every use", async () => {
  const wrong = new Sandbox({ memory: "plenty" });
  await assert.rejects(wrong.ready(), (error) => error instanceof BadArgsError && /plenty/.test(error.message));
  await assert.rejects(wrong.run("1"), BadArgsError);
  await assert.rejects(new Sandbox({ executor: { slots: 0 } }).run("1"), /slots/);
  await assert.rejects(sandbox.run("1", {}, { workspace: "." }), /no `workspace`/);
  await assert.rejects(sandbox.run("1", [1]), /`args` takes an object, not Array/);
});

test("sandboxes with the same executor settings share its slots", async () => {
  const executor = { slots: 1, queueTimeout: 50 };
  const { hang, called } = hangingTool();
  const controller = new AbortController();
  const { signal } = controller;
  const holding = new Sandbox({ executor, tools: { hang } }).run("await tools.hang()", {}, { signal });
  await called;
  assert.ok((await new Sandbox({ executor }).run("1")).error instanceof stepbox.BusyError);
  assert.equal((await sandbox.run("1")).unwrap(), 1);
  controller.abort();
  await assert.rejects(holding, { name: "AbortError" });
});

test("sockets and object storage have options", async (t) => {
  const server = createServer((socket) => socket.end("stored")).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());
  const [{ port }, s3] = [server.address(), folder()];
  const code = `
    import { connect } from "node:net";
    import { writeS3File } from "windmill-client";
    for await (const chunk of connect(port, "127.0.0.1")) await writeS3File({ s3: "a/b" }, String(chunk));`;
  const hosts = [`127.0.0.1:${port}`];
  assert.match((await sandbox.run(code, { port }, { allowPrivate: hosts })).error.message, /allowTcp: \[/);
  (await sandbox.run(code, { port }, { allowPrivate: hosts, allowTcp: hosts, s3 })).unwrap();
  assert.equal(readFileSync(`${s3}/a/b`, "utf8"), "stored");
});
