import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { DeniedError, Sandbox } from "stepbox";
import { hangingTool } from "./support.js";

const CALL = "await tools.echo({ n: 1 })";
const sandbox = new Sandbox({ tools: { echo: (args) => args } });

/** Runs one tool call, about which `decide` is asked. */
function decided(decide, options) {
  const approve = (question, context) => question.kind === "step" || decide(question, context);
  return sandbox.run(CALL, {}, { approve, ...options });
}

test("the run and each call are asked about", async () => {
  const questions = [];
  const record = await sandbox.run(CALL, { a: 1 }, { approve: async (question) => questions.push(question) > 0 });
  assert.deepEqual(record.unwrap(), { n: 1 });
  assert.deepEqual([questions[0].kind, questions[0].args, questions[0].code], ["step", { a: 1 }, CALL]);
  assert.deepEqual(questions.slice(1), [{ kind: "tool", name: "echo", args: { n: 1 }, code: null }]);
});

test("an approval can replace the arguments", async () => {
  assert.deepEqual((await decided(() => ({ args: { n: 2 } }))).unwrap(), { n: 2 });
});

test("all else denies", async () => {
  for (const decision of [false, null, undefined, "", 1, [], {}, { approved: false }, new Error("returned")]) {
    assert.ok((await decided(() => decision)).error instanceof DeniedError, `${decision} did not deny`);
  }
  assert.match((await decided(() => "not today")).error.message, /not today/);
});

test("an exception denies, and only the host hears its message", async () => {
  await nextTurn();
  const failing = () => Promise.reject(new Error("the database is down"));
  const [[warning], { error }] = await Promise.all([once(process, "warning"), decided(failing)]);
  assert.ok(error instanceof DeniedError);
  assert.doesNotMatch(error.message, /database/);
  assert.match(warning.detail, /the database is down/);
});

test("silence denies, and the approver's signal aborts", async () => {
  const { hang, called } = hangingTool();
  const record = await sandbox.run("1", {}, { approve: hang, approvalTimeout: 1000 });
  assert.ok(record.error instanceof DeniedError);
  assert.equal((await called).aborted, true);
});

test("null takes the sandbox's approver away for a run", async () => {
  const strict = new Sandbox({ approve: () => false });
  assert.ok((await strict.run("1", {}, { approve: undefined })).error instanceof DeniedError);
  assert.equal((await strict.run("1", {}, { approve: null })).unwrap(), 1);
});

test("events are handled in order, before the run resolves", async () => {
  let heard = "";
  const onEvent = async ({ text }) => {
    const before = heard;
    await nextTurn();
    heard = before + text;
  };
  const record = await sandbox.run("for (let n = 0; n < 100; n++) console.log(n)", {}, { onEvent });
  assert.match(record.logs, /^0\n.*\n99\n$/s);
  assert.equal(heard, record.logs);
});

test("a listener that throws is warned of, and does not fail the run", async () => {
  const onEvent = () => assert.fail("broken listener");
  const running = sandbox.run("console.log('a'); 1", {}, { onEvent });
  const [[warning], record] = await Promise.all([once(process, "warning"), running]);
  assert.deepEqual([warning.name, record.result], ["StepboxWarning", 1]);
  assert.match(warning.detail, /broken listener/);
});
