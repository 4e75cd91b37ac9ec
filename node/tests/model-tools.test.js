import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, tool } from "stepbox";
import { z } from "zod";
import { hangingTool, quotes } from "./support.js";

const stock = tool({
  description: "Counts the units in stock.",
  inputSchema: z.object({ sku: z.string() }),
  outputSchema: z.object({ unitsLeft: z.number() }),
  execute: () => ({ unitsLeft: 61 }),
});
const sandbox = new Sandbox({ tools: { stock } });
const runCode = await sandbox.asTool();
const COUNT = { language: "javascript", code: "(await tools.stock({ sku })).unitsLeft", args: { sku: "kettle" } };

test("the definitions have each provider's form, and describe the host tools", () => {
  const { name, description, inputSchema: parameters } = runCode;
  assert.equal(name, "run_code");
  for (const part of ["stock(", "sku", "unitsLeft", "Counts the units"]) assert.ok(description.includes(part), part);
  assert.deepEqual(runCode.anthropic(), { name, description, input_schema: parameters });
  assert.deepEqual(runCode.openai(), { type: "function", function: { name, description, parameters } });
  assert.deepEqual(runCode.openaiResponses(), { type: "function", name, description, parameters, strict: false });
});

test("a call is given as an object or as text, and its mistakes come back as text", async () => {
  assert.match(await runCode.call(COUNT), /^Result \(SUCCESS\).*61/s);
  assert.match(await runCode.call(JSON.stringify(COUNT)), /^Result \(SUCCESS\).*61/s);
  assert.match(await runCode.call("{"), /JSON/);
  assert.match(await runCode.call({ language: "javascript", code: "throw new Error('broken')" }), /broken/);
});

test("a tool owns the sessions that the model names, and `run` gives the files", async () => {
  const [own, other] = [await sandbox.asTool(), await sandbox.asTool()];
  const turn = (runner, code) => runner.run({ language: "python", session: "a", code });
  await turn(own, "word = 'kept'");
  assert.equal((await turn(own, "open('a.txt', 'w').write(word)")).file("a.txt").toString(), "kept");
  assert.equal((await turn(other, "word")).error.name, "NameError");
  await own.endSession("a");
  assert.equal((await turn(own, "word")).error.name, "NameError");
});

test("an abort rejects a call", async () => {
  const { hang, called } = hangingTool();
  const controller = new AbortController();
  const { execute } = (await sandbox.asTool({ tools: { hang } })).aiSdk();
  const call = execute({ language: "javascript", code: "await tools.hang()" }, { abortSignal: controller.signal });
  await called;
  controller.abort();
  await assert.rejects(call, { name: "AbortError" });
});

test("a workspace's script is a tool, whose arguments are never trusted", async () => {
  const trusting = new Sandbox({ workspace: quotes(), trustedArgs: true, variables: { "u/a/b": "private" } });
  const price = await (await trusting.load("f/sales/list_price")).asTool();
  assert.equal(price.name, "f_sales_list_price");
  assert.match(await price.call({ units: 3, unit_price: 2.5 }), /7\.5/);
  assert.match(await price.call("[]"), /must be a JSON object/);

  const echo = await trusting.prepare("export const main = (text) => text");
  const args = { text: "$var:u/a/b" };
  assert.equal((await echo.run(args, { allowVar: ["*"] })).unwrap(), "private");
  assert.doesNotMatch(await (await echo.asTool({ name: "echo", allowVar: ["*"] })).call(args), /private/);
  await assert.rejects(echo.asTool(), /needs a `name`/);
});

test("the AI SDK offers the schema unchanged, and runs a scripted model's call", async () => {
  const { generateText } = await import("ai");
  const { MockLanguageModelV3 } = await import("ai/test");
  const model = new MockLanguageModelV3({
    doGenerate: {
      content: [{ type: "tool-call", toolCallId: "1", toolName: "run_code", input: JSON.stringify(COUNT) }],
      finishReason: { unified: "tool-calls" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    },
  });
  const { toolResults } = await generateText({ model, prompt: "Count.", tools: { run_code: runCode.aiSdk() } });
  assert.deepEqual(model.doGenerateCalls[0].tools[0].inputSchema, runCode.inputSchema);
  assert.match(toolResults[0].output, /^Result \(SUCCESS\).*61/s);
});

test("calls that are made together keep their order, and bytes stay bytes", async () => {
  const tool = await new Sandbox().asTool();
  const turns = ["seen = []", ...Array.from({ length: 100 }, (_, number) => `seen.append(${number})`), "seen"];
  const records = await Promise.all(turns.map((code) => tool.run({ language: "python", code, session: "s" })));
  assert.deepEqual(records.at(-1).unwrap(), [...Array(100).keys()]);

  const data = Buffer.from([255, 0]);
  const code = "(open('a', 'rb').read() + data).hex()";
  assert.equal((await tool.run({ language: "python", code, files: { a: data }, args: { data } })).unwrap(), "ff00ff00");
});
