import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BadArgsError, FlowError, RunCancelledError, Sandbox, StepError, WaitingError } from "stepbox";
import { folder, quotes } from "./support.js";

const FLOW = "f/sales/enquiry_to_quote";
const stubs = { "POST https://crm.example.com/deals": { status: 201, json: { id: "D-1" } } };
const results = { price: { list_price: 3840, policy_percent: 15 } };
const YES = { approved: true };

const workspace = quotes();
const sandbox = new Sandbox({ workspace });
const flow = await sandbox.load(FLOW);

test("a script is loaded", async () => {
  const script = await sandbox.load("f/sales/list_price");
  assert.equal((await script.run({ units: 60, unit_price: 64 })).unwrap(), 3840);
  await assert.rejects(script.runStep("a"), /is not a flow/);
});

test("what cannot be loaded rejects", async () => {
  await assert.rejects(sandbox.load("f/sales/nothing"), /f\/sales\/nothing/);
  await assert.rejects(new Sandbox().load(FLOW), BadArgsError);
});

test("a flow runs through as a test", async () => {
  const events = [];
  const options = { stubs, answers: { review: YES }, skipWaits: true, onEvent: (event) => events.push(event) };
  const record = await flow.run({ units: 60 }, options);
  assert.deepEqual([record.unwrap().deal_id, record.result.total, record.test], ["D-1", 3072, true]);
  assert.deepEqual(record.calls.filter((call) => call.kind === "http").map((call) => call.mode), ["stubbed"]);
  const last = events.findLast((event) => event.event === "step_ended").step;
  assert.deepEqual([last.id, typeof last.usage.durationUs], ["follow_up", "number"]);
  assert.equal(flow.schema.properties.units.default, 60);
});

test("a failed flow names its step", async () => {
  const { error, steps } = await flow.run({}, { stubs: { price: { throw: "broken" } } });
  assert.equal(error.stepId, "price");
  assert.ok(error instanceof StepError && steps.find((step) => step.id === "price").error instanceof StepError);
});

test("steps that run side by side reach the tools of their own run", async () => {
  const root = folder();
  const content = "export async function main() { return await tools.who() }";
  const step = { id: "ask", value: { type: "rawscript", language: "bun", content, input_transforms: {} } };
  const iterator = { type: "javascript", expr: "[1, 2, 3]" };
  const loop = { id: "each", value: { type: "forloopflow", parallel: true, iterator, modules: [step] } };
  mkdirSync(join(root, "f/a/each.flow"), { recursive: true });
  writeFileSync(join(root, "f/a/each.flow/flow.yaml"), JSON.stringify({ summary: "", value: { modules: [loop] } }));

  const each = await new Sandbox({ workspace: root }).load("f/a/each");
  const runAs = async (user) => (await each.run({}, { tools: { who: () => user } })).unwrap();
  assert.deepEqual(await Promise.all(["a", "b"].map(runAs)), [["a", "a", "a"], ["b", "b", "b"]]);
});

test("one step runs alone", async () => {
  const record = await flow.runStep("quote", null, { results, resume: { approved: false } });
  assert.deepEqual(record.unwrap(), { discount_percent: 15, total: 3264 });
  assert.equal(record.arguments.find((argument) => argument.name === "list_price").value, 3840);
  const options = { results, resume: YES, inputs: { asked_percent: 1 } };
  assert.equal((await flow.runStep("quote", { list_price: 100 }, options)).unwrap().total, 99);
  await assert.rejects(flow.runStep("quote"), /needs what is not known.*`fromRun`/s);
});

test("a stored run is answered from another sandbox", async () => {
  const waiting = await flow.run({}, { store: true, stubs, skipWaits: true });
  assert.throws(() => waiting.unwrap(), WaitingError);

  const run = await new Sandbox({ workspace }).storedRun(waiting.runId);
  const [question] = await run.interactions();
  assert.deepEqual([question.stepId, question.schema.required], ["review", ["approved"]]);
  assert.equal((await run.resume()).status, "waiting");
  await assert.rejects(run.answer(question.id, { approved: "perhaps" }), /approved/);
  assert.equal((await run.answer(question.id, YES)).unwrap().total, 3072);
  assert.deepEqual([(await run.record()).status, await run.interactions()], ["ok", []]);
  assert.equal((await flow.runStep("quote", null, { fromRun: run.runId })).unwrap().total, 3072);
});

test("a real run needs an approver, who may refuse", async () => {
  const run = await sandbox.storedRun((await flow.run({}, { store: true })).runId);
  const [{ id }] = await run.interactions();
  await assert.rejects(run.answer(id, YES), BadArgsError);
  assert.ok((await run.answer(id, null, { approver: "sales", deny: true })).error instanceof FlowError);
});

test("a stored run is cancelled, and an unknown one rejects", async () => {
  const run = await sandbox.storedRun((await flow.run({}, { store: true })).runId);
  assert.ok((await run.cancel()).error instanceof RunCancelledError);
  await assert.rejects(sandbox.storedRun("nothing"), /nothing/);
});
