// What the tests share. STEPBOX_TEST_REPOSITORY names the checkout, since they run outside it.

import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** How long a test waits for what should happen at once. It bounds a hang, and measures nothing. */
const PATIENCE_MS = 300_000;

export const ENDLESS = { timeout: "1h", fuel: 1e18 };

export function required(variable) {
  if (!process.env[variable]) throw new Error(`set ${variable}, as \`.ci/run node\` does`);
  return process.env[variable];
}

export const repository = (path) => join(required("STEPBOX_TEST_REPOSITORY"), path);

const scratch = mkdtempSync(join(tmpdir(), "stepbox-node-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const folder = () => mkdtempSync(join(scratch, "folder-"));

process.env.STEPBOX_STATE_DIR = folder();

export function quotes() {
  const copy = folder();
  cpSync(repository("guest-examples/quotes"), copy, { recursive: true });
  return copy;
}

export function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve) => (parts.resolve = resolve));
  return parts;
}

/** A tool that never answers. `called` resolves to its signal. */
export function hangingTool() {
  const { promise, resolve } = deferred();
  const hang = (_args, { signal }) => {
    resolve(signal);
    return new Promise(() => {});
  };
  return { hang, called: promise };
}

export async function until(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`it never came true: ${condition}`);
    await sleep(10);
  }
}

/** Runs an ES module in a new process of this Node, and rejects unless that ends by itself with the code 0. */
export function runProgram(source) {
  const options = { cwd: fileURLToPath(new URL(".", import.meta.url)), timeout: PATIENCE_MS };
  return promisify(execFile)(process.execPath, ["--input-type=module", "--eval", source], options);
}
