// Writes what a step returned as JSON.

import { plainJson, stringify, warn } from "./abi.js";
import { stepError } from "./errors.js";
import { inspect } from "./inspect.js";
import { replaceRich } from "./values.js";

/** The host's limit. Here it only bounds the search for a fault. */
const MAX_DEPTH = 100;

/**
 * @param {string} _key
 * @param {unknown} value
 */
const replace = (_key, value) => (value === undefined ? null : typeof value === "bigint" ? `${value}` : value);

/**
 * @this {any}
 * @param {string} key
 * @param {unknown} value
 */
function replaceInSnippet(key, value) {
  if (typeof value !== "object") return replace(key, value);
  if (value instanceof Error) return { name: value.name, message: value.message, .../** @type {object} */ (value) };
  if (value instanceof Promise) warn("the result holds a promise, which is written as {}; use `await Promise.all(…)`");
  if (value instanceof Iterator) warn("the result holds an iterator, which is written as {}; use `Array.from(…)`");
  return replaceRich.call(this, key, value);
}

/**
 * @param {unknown} value
 * @param {boolean} isSnippet Otherwise Windmill's rules apply.
 */
export function resultJson(value, isSnippet) {
  try {
    return plainJson(value) ?? stringify(value, isSnippet ? replaceInSnippet : replace) ?? "null";
  } catch (error) {
    const message = findFault(value, [], "result", new Set()) ?? `the result cannot be written as JSON: ${error}`;
    throw stepError({ kind: "bad_result", name: "BadResult", message });
  }
}

/** The last expression may be there by chance, and so must not fail the code. @param {unknown} value */
export function lastValueJson(value) {
  if (typeof value === "number") return stringify(value);
  try {
    return resultJson(value, true);
  } catch (error) {
    warn(`${/** @type {Error} */ (error).message}, so it is given as text`);
    return stringify(inspect(value));
  }
}

/**
 * @param {unknown} value
 * @param {object[]} parents
 * @param {string} path
 * @param {Set<object>} sound
 * @returns {string | undefined}
 */
function findFault(value, parents, path, sound) {
  if (typeof value !== "object" || value === null || sound.has(value)) return undefined;
  if (parents.includes(value)) return `the result holds a cycle at ${path}`;
  if (parents.length === MAX_DEPTH) {
    return `the result holds nesting beyond the depth limit of ${MAX_DEPTH}; flatten it`;
  }
  for (const [key, item] of Object.entries(value)) {
    const itemPath = Array.isArray(value) ? `${path}[${key}]` : `${path}.${key}`;
    const fault = findFault(item, [...parents, value], itemPath, sound);
    if (fault !== undefined) return fault;
  }
  sound.add(value);
  return undefined;
}

/**
 * Waits for a promise, and joins the chunks of an async iterable.
 * @param {any} returned
 */
export async function settle(returned) {
  const value = await returned;
  if (typeof value?.[Symbol.asyncIterator] !== "function") return value;
  const chunks = await Array.fromAsync(value);
  return chunks.every((chunk) => typeof chunk === "string") ? chunks.join("") : chunks;
}
