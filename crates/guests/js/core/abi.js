// The host ABI. `src/op.rs` documents each operation.

const natives = /** @type {Natives} */ (globalThis.__natives);
export const { call, ask, fill, wait, runJobs, evaluate, input, onlyDeclares, plan, plainJson, loosen, halt } = natives;
export const { zlib } = natives;

// A step may replace these.
export const { parse, stringify } = JSON;

/** @param {string} name */
export const operation = (name) => call(0, 0, 0, name);

const ANSWER = operation("answer");
const ATTACH = operation("attach");
const CLOCK = operation("clock");
const QUERY = operation("query");
const WARN = operation("warn");
const WRITE = operation("write");

/**
 * Collects the reply of `length` bytes that a `call` has just announced.
 * @param {number} length
 */
export function receive(length) {
  const bytes = new Uint8Array(length);
  fill(bytes);
  return bytes;
}

/** @param {string | Uint8Array} data */
export const attach = (data) => call(ATTACH, 0, 0, data);

/** @param {string | Uint8Array} output */
export const log = (output) => call(WRITE, 1, 0, output);

/** @param {string} message */
export const warn = (message) => call(WARN, 0, 0, message);

export const millisecondsSinceStart = () => call(CLOCK, 1) / 1e6;

/**
 * Asks the host a pure question, and throws a `TypeError` if it refuses.
 * @param {({query: string} & Record<string, unknown>) | string} question One that is asked often may be JSON already.
 * @param {string | Uint8Array} [attachment]
 */
export function queryText(question, attachment) {
  if (attachment !== undefined) attach(attachment);
  const reply = ask(QUERY, 0, 0, typeof question === "string" ? question : stringify(question));
  if (typeof reply === "number") throw new TypeError(String(ask(ANSWER)));
  return reply;
}

/**
 * As `queryText`, for an answer in bytes.
 * @param {{query: string} & Record<string, unknown>} question
 * @param {string | Uint8Array} [attachment]
 */
export function queryBytes(question, attachment) {
  if (attachment !== undefined) attach(attachment);
  const length = call(QUERY, 0, 0, stringify(question));
  if (length < 0) throw new TypeError(String(ask(ANSWER)));
  return receive(length);
}
