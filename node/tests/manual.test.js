import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { repository, runProgram } from "./support.js";

test("the manual's examples run in order, as one module", async () => {
  const page = readFileSync(repository("docs/node-package.md"), "utf8");
  const blocks = Array.from(page.matchAll(/^```js\n(.*?)^```/gms), (match) => match[1]);
  assert.ok(blocks.length > 0);
  const start = `process.chdir(${JSON.stringify(repository("."))});`;
  const { stdout } = await runProgram([start, ...blocks, 'console.log("the end");'].join("\n"));
  assert.match(stdout, /the end\n$/);
});

test("the agent guide's program prints what the guide shows", async () => {
  const page = readFileSync(repository("docs/guides/agent-sandbox.md"), "utf8");
  const [, program] = /^```js\n(\/\/ agent\.mjs\n.*?)^```/ms.exec(page);
  const [, shown] = /^\$ node agent\.mjs\n(.*?)^```/ms.exec(page);
  const { stdout } = await runProgram(program);
  assert.equal(stdout, shown);
});
