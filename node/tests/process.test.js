// Cancelling, the event loop, workers and exits.

import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { existsSync, readFileSync, readdirSync, readlinkSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import * as stepbox from "stepbox";
import { ENDLESS, folder, hangingTool, runProgram, until } from "./support.js";

const { Sandbox } = stepbox;
const require = createRequire(import.meta.url);
const HOLD_A_FILE = "held = open('/s/held', 'w')\nwhile True: pass";
const needsProc = { skip: !existsSync("/proc/self/fd") && "it needs /proc" };

function isOpen(file) {
  return readdirSync("/proc/self/fd").some((descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`) === file;
    } catch {
      return false;
    }
  });
}

function startWorker(body, workerData) {
  const source = `
    const { parentPort, workerData } = require("node:worker_threads");
    const { Sandbox } = require(${JSON.stringify(require.resolve("stepbox"))});
    ${body}`;
  return new Worker(source, { eval: true, workerData });
}

test("import and require give the same things", () => {
  const required = require("stepbox");
  assert.ok(Object.keys(required).includes("Sandbox"));
  for (const [name, value] of Object.entries(required)) assert.equal(stepbox[name], value, name);
});

test("the types declare what is exported, and the package has its notices and needs nothing", () => {
  const read = (name) => readFileSync(join(dirname(require.resolve("stepbox/package.json")), name), "utf8");
  const declared = Array.from(read("index.d.ts").matchAll(/^export (?:class|function) (\w+)/gm), (match) => match[1]);
  assert.deepEqual(declared.sort(), Object.keys(require("stepbox")).sort());
  assert.match(read("LICENSE"), /Apache License/);
  assert.match(read("NOTICE.md"), /QuickJS/);
  assert.equal(require("stepbox/package.json").dependencies, undefined);
});

test("the event loop turns while a step computes", async () => {
  const signs = folder();
  writeFileSync(join(signs, "go"), "");
  const code = "import os\nopen('/s/begun', 'w').close()\nwhile os.path.exists('/s/go'): pass\n'ended'";
  const running = new Sandbox({ mounts: [`${signs}:/s:rw`], ...ENDLESS }).run(code, {}, { language: "python" });
  await until(() => existsSync(join(signs, "begun")));
  rmSync(join(signs, "go"));
  assert.equal((await running).unwrap(), "ended");
});

test("a step's trap and a trap in Node's own WebAssembly each reach their own handler", async () => {
  const component = `(component
    (core module $code (memory 1) (func (export "read") (result i32) (i32.load (i32.const 100000))))
    (core instance $code (instantiate $code))
    (func (export "main") (result s32) (canon lift (core func $code "read"))))`;
  assert.equal((await new Sandbox().run(component, {}, { language: "component" })).error.name, "Trap");

  // The same core module, as a binary.
  const binary = "0061736d010000000105016000017f030201000503010001070801047265616400000a0b01090041a08d062802000b";
  const { instance } = await WebAssembly.instantiate(Buffer.from(binary, "hex"));
  assert.throws(() => instance.exports.read(), WebAssembly.RuntimeError);
});

test("an abort rejects with its reason, and reaches the tool", async () => {
  const { hang, called } = hangingTool();
  const sandbox = new Sandbox({ tools: { hang }, ...ENDLESS });
  const controller = new AbortController();
  const running = sandbox.run("await tools.hang()", {}, { signal: controller.signal });
  const toolSignal = await called;
  const reason = new Error("the user left");
  controller.abort(reason);
  await assert.rejects(running, (error) => error === reason);
  assert.equal(toolSignal.aborted, true);
  await assert.rejects(sandbox.run("1", {}, { signal: controller.signal }), (error) => error === reason);
});

test("a run leaves no listener on its signal", async () => {
  const { signal } = new AbortController();
  await new Sandbox().run("1", {}, { signal });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("a cancelled step stops computing", needsProc, async () => {
  const signs = realpathSync(folder());
  const controller = new AbortController();
  const options = { language: "python", mounts: [`${signs}:/s:rw`], signal: controller.signal, ...ENDLESS };
  const running = new Sandbox().run(HOLD_A_FILE, {}, options);
  await until(() => isOpen(join(signs, "held")));
  controller.abort();
  await assert.rejects(running, { name: "AbortError" });
  await until(() => !isOpen(join(signs, "held")));
});

test("a pending run keeps the process alive, and idle sandboxes and sessions do not", async () => {
  const { stdout } = await runProgram(`
    import { Sandbox } from "stepbox";
    globalThis.session = new Sandbox({ tools: { seven: () => 7 }, onEvent() {}, approve: () => true }).session();
    session
      .run("await new Promise((done) => setTimeout(done, 100)); 6 * await tools.seven()")
      .then((record) => console.log(record.unwrap()));`);
  assert.equal(stdout, "42\n");
});

test("a run is not cancelled by garbage collection", async () => {
  const { stdout } = await runProgram(`
    import { setFlagsFromString } from "node:v8";
    import { runInNewContext } from "node:vm";
    import { Sandbox } from "stepbox";
    setFlagsFromString("--expose-gc");
    const collect = () => new Promise((done) => setImmediate(() => done(runInNewContext("gc")())));
    const record = await new Sandbox({ tools: { collect } }).run("await tools.collect(); await tools.collect(); 42");
    console.log(record.unwrap());`);
  assert.equal(stdout, "42\n");
});

test("the process can exit with runs under way", async () => {
  const { stdout } = await runProgram(`
    import { Sandbox } from "stepbox";
    let begun = 0;
    const begin = () => {
      if (++begun < 3) return;
      console.log("leaving");
      process.exit(0);
    };
    const tools = { begin, ping() {}, hang: () => new Promise(() => {}) };
    const sandbox = new Sandbox({ tools, onEvent() {}, ...${JSON.stringify(ENDLESS)} });
    sandbox.run("await tools.begin(); for (;;);");
    sandbox.run("await tools.begin(); await tools.hang()");
    sandbox.session().run("await tools.begin(); for (;;) { console.log(1); await tools.ping() }");`);
  assert.equal(stdout, "leaving\n");
});

test("workers run code side by side, and end by themselves", async () => {
  const body = `
    new Sandbox({ tools: { n: () => workerData } })
      .run("2 * await tools.n()")
      .then((record) => parentPort.postMessage(record.unwrap()));`;
  const outcomes = [1, 2, 3].map(async (n) => {
    const worker = startWorker(body, n);
    return (await Promise.all([once(worker, "message"), once(worker, "exit")])).flat();
  });
  assert.deepEqual(await Promise.all(outcomes), [[2, 0], [4, 0], [6, 0]]);
});

test("terminating a worker stops its runs", needsProc, async () => {
  const signs = realpathSync(folder());
  const body = `
    const sandbox = new Sandbox({ tools: { ping() {} }, onEvent() {}, ...workerData.options });
    sandbox.run("for (;;) { console.log(1); await tools.ping() }");
    sandbox.run(workerData.code, {}, { language: "python" });`;
  const worker = startWorker(body, { code: HOLD_A_FILE, options: { mounts: [`${signs}:/s:rw`], ...ENDLESS } });
  await until(() => isOpen(join(signs, "held")));
  await worker.terminate();
  await until(() => !isOpen(join(signs, "held")));
  assert.equal((await new Sandbox().run("6 * 7")).unwrap(), 42);
});
