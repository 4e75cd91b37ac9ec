// Where output goes. just-bash collects each stream until the script ends, which loses their order, and loses all
// of it at a timeout. So what is bound for the log is taken from each pipeline as that ends.

import { log } from "../core/abi.js";
import { asText } from "./text.js";

const MAX_TAIL = 65536;
const INPUT_OPERATORS = new Set(["<", "<<", "<<-", "<<<", "<&"]);

/**
 * `kept` is left to just-bash, for a pipe, a file or a substitution.
 * @typedef {{stdout: "log" | "kept", stderr: "log" | "kept" | "stdout"}} Routes
 */

/** @type {Routes} */
let routes = { stdout: "log", stderr: "log" };

export const logged = {
  /** The last line, with its line feed if it has one. */
  lastLine: "",
  /** At least the last few lines. */
  tail: "",
};

/** @param {string} output */
export function writeLog(output) {
  if (output === "") return;
  const text = asText(output).toWellFormed();
  log(text);
  const start = text.length < 2 ? 0 : text.lastIndexOf("\n", text.length - 2) + 1;
  logged.lastLine = start > 0 || logged.lastLine.endsWith("\n") ? text.slice(start) : logged.lastLine + text;
  logged.tail += text;
  // Cut between lines, since half of a secret would not be masked.
  if (logged.tail.length > 2 * MAX_TAIL) logged.tail = logged.tail.slice(-MAX_TAIL).replace(/^[^\n]*\n?/, "");
}

/**
 * Takes from a result, or from an error that carries output, what can be delivered now.
 * @template {{stdout: string, stderr: string, stdoutKind?: string, stdoutEncoding?: string}} T
 * @param {T} outcome
 */
export function deliver(outcome) {
  if (Object.isFrozen(outcome)) return outcome;
  // just-bash checks that its count of the bytes is not too high.
  Object.assign(outcome, { internalOutputAccounting: { stdout: 0, stderr: 0 } });
  if (outcome.stderr && routes.stderr === "stdout") {
    const stdout = outcome.stderr + asText(outcome.stdout);
    Object.assign(outcome, { stdout, stderr: "", stdoutKind: "text", stdoutEncoding: undefined });
  }
  for (const stream of /** @type {const} */ (["stderr", "stdout"])) {
    if (routes[stream] !== "log" || !outcome[stream]) continue;
    writeLog(outcome[stream]);
    outcome[stream] = "";
  }
  return outcome;
}

/** @template T @param {Routes} inner @param {() => Promise<T>} run */
export async function routed(inner, run) {
  const outer = routes;
  routes = inner;
  try {
    return await run();
  } finally {
    routes = outer;
  }
}

export const currentRoutes = () => routes;

/** For a substitution, or the left side of a pipe. @returns {Routes} */
export const capturing = () => ({ stdout: "kept", stderr: routes.stderr === "log" ? "log" : "kept" });

/** @param {Shell.Node[]} redirections @param {Routes} outer @returns {Routes} */
export function redirected(redirections, outer) {
  const outputs = redirections.filter(({ operator }) => !INPUT_OPERATORS.has(operator));
  if (outputs.length === 0) return outer;
  const { fd, operator, target } = outputs[outputs.length - 1];
  const isMerged = operator.startsWith("&>") || (fd === 2 && operator === ">&" && target.parts[0]?.value === "1");
  if (!isMerged) return { stdout: "kept", stderr: "kept" };
  if (outputs.length === 1 && operator === ">&" && outer.stdout === "log") return { stdout: "log", stderr: "log" };
  return { stdout: "kept", stderr: "stdout" };
}

/**
 * After `exec >file`, just-bash would send there what a pipe or a substitution should get.
 * @template T @param {Record<string, any>} state @param {() => Promise<T>} run
 */
export async function withoutStandardOutput(state, run) {
  const entry = state.fileDescriptors?.get(1);
  if (entry === undefined) return run();
  state.fileDescriptors.delete(1);
  try {
    return await run();
  } finally {
    state.fileDescriptors.set(1, entry);
  }
}
