// Questions to the host's crate `intl`, which has the locale data.

import { parse, queryText, stringify } from "../core/abi.js";
import { unsupported } from "../core/errors.js";

const UNSUPPORTED = "unsupported: ";

/**
 * A question as JSON, which a formatter keeps and asks many times.
 * @param {string} operation @param {object} fields
 */
export const question = (operation, fields) => stringify({ query: "intl", operation, ...fields });

/** @param {string} json @param {string} [attachment] */
export function answerTo(json, attachment) {
  try {
    return queryText(json, attachment);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const { message } = error;
    throw message.startsWith(UNSUPPORTED) ? unsupported(message.slice(UNSUPPORTED.length)) : new RangeError(message);
  }
}

/**
 * For a question whose answer is JSON.
 * @param {string} operation @param {object} fields @param {string} [attachment]
 */
export const ask = (operation, fields, attachment) => parse(answerTo(question(operation, fields), attachment));

/**
 * Keeps up to `limit` results of `compute`, and then starts again.
 * @template T
 * @param {(key: string) => T} compute
 * @returns {(key: string) => T}
 */
export function remembered(compute, limit = 256) {
  /** @type {Map<string, T>} */
  const known = new Map();
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      if (known.size === limit) known.clear();
      known.set(key, (value = compute(key)));
    }
    return value;
  };
}

const entry = remembered((path) => {
  const [section, key] = path.split("/");
  return ask("cldr", { section, key });
});

/**
 * An entry of the table that `intl/build.rs` takes from CLDR, or `null`. It is shared, and must not be changed.
 * @param {string} section @param {string} key
 */
export const cldr = (section, key) => entry(`${section}/${key}`);
