import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { BadArgsError, Sandbox, tool } from "stepbox";
import { z } from "zod";
import { deferred, folder, hangingTool, until } from "./support.js";

const sandbox = new Sandbox();
const run = async (code, tools, options) => (await sandbox.run(code, {}, { tools, ...options })).unwrap();
const caught = (call, tools) => run(`await ${call}.then(() => "no error", (e) => e.name + ": " + e.message)`, tools);

test("plain and async functions are tools, and their calls are recorded", async () => {
  const tools = { add: ({ a, b }) => a + b, nothing: async () => {} };
  const record = await sandbox.run("[await tools.add({ a: 1, b: 2 }), await tools.nothing()]", {}, { tools });
  assert.deepEqual(record.unwrap(), [3, null]);
  const [call] = record.calls;
  assert.deepEqual([call.kind, call.name, call.args, call.result], ["tool", "add", { a: 1, b: 2 }, 3]);
  assert.equal(typeof call.startedAtUs, "number");
});

test("arguments that do not fit a JSON Schema never reach the function", async () => {
  const seen = [];
  const inputSchema = { type: "object", properties: { sku: { type: "string" } }, required: ["sku"] };
  const tools = { stock: { inputSchema, execute: (args) => seen.push(args) } };
  assert.match(await caught("tools.stock({ sku: 1 })", tools), /^ToolError.*sku/s);
  await run("await tools.stock({ sku: 'kettle' })", tools);
  assert.deepEqual(seen, [{ sku: "kettle" }]);
});

test("a zod schema checks and converts the arguments", async () => {
  const inputSchema = z.object({
    to: z.email(),
    copies: z.number().default(1),
    on: z.coerce.date(),
    code: z.string().regex(/^(?!x)/).refine((code) => code !== "bad", "is a bad code"),
  });
  const tools = { send: tool({ inputSchema, execute: ({ copies, on }) => [copies, on.getUTCFullYear()] }) };
  const call = (to, code) => `tools.send(${JSON.stringify({ to, code, on: "2030-01-02" })})`;
  assert.deepEqual(await run(`await ${call("ann@example.com", "good")}`, tools), [1, 2030]);
  assert.match(await caught(call("ann@example.com", "bad"), tools), /code: is a bad code/);
  assert.match(await caught(call("ann@example.com", "xyz"), tools), /^ToolError.*code/s);
  assert.match(await caught(call("ann", "good"), tools), /^ToolError.*to/s);
});

test("bytes cross in both directions", async () => {
  const reverse = ({ data }) => ({ data: Buffer.from(data).reverse(), wasBuffer: Buffer.isBuffer(data) });
  const tools = {
    plain: reverse,
    typed: tool({ inputSchema: z.object({ data: z.instanceof(Uint8Array) }), execute: reverse }),
    text: tool({ inputSchema: z.object({ data: z.base64() }), execute: ({ data }) => data }),
  };
  const python = (name) => run(`await tools.${name}(data=b"\\x00\\xff")`, tools, { language: "python" });
  for (const name of ["plain", "typed"]) {
    assert.deepEqual(await python(name), { data: Buffer.from([255, 0]), wasBuffer: true });
  }
  assert.equal(await python("text"), "AP8=");
});

test("a big integer reaches a tool whole, and is refused as its result", async () => {
  const tools = { show: ({ n }) => `${typeof n} ${n}`, big: () => 2n ** 60n };
  assert.equal(await run("await tools.show(n=2**60 + 1)", tools, { language: "python" }), "bigint 1152921504606846977");
  assert.match(await caught("tools.big()", tools), /could be rounded/);
});

test("whatever a tool throws reaches the code as a ToolError", async () => {
  const tools = { error: () => Promise.reject(new RangeError("no such product")), text: () => Promise.reject("no") };
  assert.match(await caught("tools.error()", tools), /^ToolError: .*RangeError: no such product/);
  assert.match(await caught("tools.text()", tools), /^ToolError: .*no/);
});

test("calls overlap, and a tool can start a run", async () => {
  const { promise, resolve } = deferred();
  const tools = { wait: () => promise, release: async () => resolve(await run("6 * 7")) };
  assert.deepEqual(await run("await Promise.all([tools.wait(), tools.release()])", tools), [42, null]);
});

test("runs at the same time each reach their own tool, in their own async context", async () => {
  const storage = new AsyncLocalStorage();
  const users = Array.from({ length: 50 }, (_, user) => user);
  const runAs = (user) => storage.run(user, () => run("await tools.who()", { who: () => [user, storage.getStore()] }));
  assert.deepEqual(await Promise.all(users.map(runAs)), users.map((user) => [user, user]));
});

test("a tool's signal aborts when its run ends without it", async () => {
  const { hang, called } = hangingTool();
  const tools = { hang, isAborted: async () => (await called).aborted };
  const { error } = await sandbox.run("tools.hang(); throw new Error(await tools.isAborted())", {}, { tools });
  assert.equal(error.message, "false");
  assert.equal((await called).aborted, true);
});

test("a wrong definition is refused", async () => {
  const execute = () => 1;
  assert.throws(() => new Sandbox({ tools: [execute] }), /`tools` takes an object, not Array/);
  assert.throws(() => new Sandbox({ tools: { a: {} } }), /`tools.a.execute` takes a function/);
  assert.throws(() => new Sandbox({ tools: { a: { execute, needsApproval: true } } }), /no `needsApproval`/);
  const inputSchema = { "~standard": { version: 1, vendor: "old", validate: (value) => ({ value }) } };
  assert.throws(() => new Sandbox({ tools: { a: { execute, inputSchema } } }), /cannot give its JSON Schema/);
  await assert.rejects(run("1", { "not a name": execute }), BadArgsError);
});

const crm = { command: process.execPath, args: [fileURLToPath(new URL("crm-server.js", import.meta.url))] };

function isRunning(processId) {
  try {
    return process.kill(processId, 0);
  } catch {
    return false;
  }
}

test("the tools of an MCP server pass the gate, and closing the sandbox ends the server", async () => {
  const asked = [];
  const approve = (question) => asked.push(question.name) > 0;
  const own = new Sandbox({ toolsFrom: { mcpServers: { crm } }, tools: { stage: () => "open" }, approve });
  const { stage, processId } = (await own.run("await tools.crm_list_deals({ stage: await tools.stage() })")).unwrap();
  assert.equal(stage, "open");
  assert.deepEqual(asked.slice(1), ["stage", "crm_list_deals"]);
  assert.match((await own.asTool()).description, /crm_list_deals/);
  assert.ok(isRunning(processId));
  await own.close();
  await until(() => !isRunning(processId));
});

test("a server that cannot be started is warned of, and the others work", async () => {
  const toolsFrom = join(folder(), "servers.json");
  writeFileSync(toolsFrom, JSON.stringify({ mcpServers: { crm, broken: { command: join(folder(), "missing") } } }));
  const own = new Sandbox({ toolsFrom });
  const [[warning], { warnings }] = await Promise.all([once(process, "warning"), own.ready()]);
  assert.deepEqual(warnings, [warning.message]);
  assert.match(warning.message, /broken/);
  assert.equal((await own.run("(await tools.crm_list_deals({ stage: 'won' })).stage")).unwrap(), "won");
  await own.close();
});
