// Errors that carry a kind, and the report of one that ends the step.

import { queryText, stringify } from "./abi.js";
import { inspect } from "./inspect.js";

const MAX_TEXT = 65536;
const MAX_CAUSES = 8;
/** The engine makes the error of a failed `import()`, from the linker's explanation alone. */
const UNSUPPORTED_IMPORT = / cannot import '.*': (stepbox does not have this module|it is native code)/;

/** @type {WeakMap<object, string>} */
const kinds = new WeakMap();

/**
 * Marks `error` so that the step fails with `kind` if nothing catches it.
 * @template {Error} E
 * @param {string} kind
 * @param {E} error
 */
export function withKind(kind, error) {
  kinds.set(error, kind);
  return error;
}

/** @param {{kind: string, name: string, message: string}} failure */
export function stepError({ kind, name, message }) {
  return withKind(kind, Object.defineProperty(new Error(message), "name", { value: name, writable: true }));
}

/** @param {string} what */
export const unsupported = (what) =>
  stepError({ kind: "unsupported", name: "Unsupported", message: `${what} is not available in stepbox` });

/**
 * The frames of `stack` that are the step's own, at their places in its source.
 * @param {unknown} stack
 */
export function ownFrames(stack) {
  const frames = (typeof stack === "string" ? stack.slice(0, MAX_TEXT) : "")
    .split("\n")
    .filter((frame) => frame !== "" && !/[ (]stepbox:| \(facade\)|<anonymous> \(native\)/.test(frame));
  while (frames.at(-1)?.endsWith("(native)")) frames.pop();
  return frames.length === 0 ? "" : queryText({ query: "stack" }, frames.join("\n"));
}

/** @param {any} thrown */
function causesOf(thrown) {
  const chain = [];
  for (let error = thrown; error instanceof Error && chain.length < MAX_CAUSES; error = error.cause) chain.push(error);
  return chain;
}

/** @param {any} thrown */
export function kindOf(thrown) {
  if (thrown instanceof RangeError && thrown.message === "Maximum call stack size exceeded") return "stack";
  if (/^(Internal|Syntax)Error$/.test(thrown?.name) && thrown.message === "stack overflow") return "stack";
  if (/^out of memory|^(invalid string length|string too long)$/.test(thrown?.message)) return "memory";
  const ownKind = (/** @type {Error} */ error) => (UNSUPPORTED_IMPORT.test(error.message) ? "unsupported" : kinds.get(error));
  return causesOf(thrown).map(ownKind).find(Boolean) ?? "exception";
}

/**
 * A library may wrap a refusal in an error of its own, which does not say how to allow the call.
 * @param {any} thrown
 */
function messageOf(thrown) {
  if (thrown instanceof TypeError && thrown.message === "not a function") {
    // The engine does not know the name, but the host has the source.
    const callee = queryText({ query: "callee" }, String(thrown.stack).slice(0, MAX_TEXT).split("\n")[0]);
    return callee === "" ? thrown.message : `${callee} is not a function`;
  }
  const refusal = causesOf(thrown).find((error) => kinds.get(error) === "denied")?.message ?? "";
  return `${thrown.message}`.includes(refusal) ? thrown.message : `${thrown.message}: ${refusal}`;
}

/** @param {object} error */
function extraOf(error) {
  const entries = Object.entries(error).filter(([key]) => !["name", "message", "stack"].includes(key));
  try {
    const json = stringify(Object.fromEntries(entries));
    return entries.length > 0 && json.length <= MAX_TEXT && !/\\ud[89a-f]/.test(json) ? json : "null";
  } catch {
    return "null";
  }
}

/**
 * The JSON that the host ABI's `fail` takes.
 * @param {any} thrown
 * @param {string} [kind]
 */
export function report(thrown, kind) {
  const text = (/** @type {unknown} */ value) => String(value).slice(0, MAX_TEXT + 1).toWellFormed();
  try {
    const isErrorLike = thrown instanceof Error || typeof thrown?.message === "string";
    const name = text((isErrorLike && thrown.name) || "Error");
    const message = text(isErrorLike ? messageOf(thrown) : typeof thrown === "string" ? thrown : inspect(thrown));
    const heading = (/** @type {Error} */ error) => (error.message === "not a function" ? messageOf(error) : error.message);
    const traces = causesOf(thrown).map((error) => `${error.name}: ${text(heading(error))}\n${ownFrames(error.stack)}`);
    const stack = traces.length > 0 ? text(traces.map((trace) => trace.trimEnd()).join("\nCaused by: ")) : null;
    const fields = stringify({ kind: kind ?? kindOf(thrown), name, message, stack });
    return `${fields.slice(0, -1)},"extra":${isErrorLike ? extraOf(thrown) : "null"}}`;
  } catch {
    return '{"kind":"exception","message":"the step threw a value that cannot be shown"}';
  }
}
