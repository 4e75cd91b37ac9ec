// Binds named JSON arguments to a function's parameters.

import { parse } from "./door.js";
import { stepError } from "./errors.js";

/** @typedef {{name: string, conversion: "datetime" | "bigint" | null}} Parameter */
/** @typedef {{parameters: Parameter[], opaque: boolean}} Signature */

const { hasOwn, values } = Object;

/**
 * @param {Signature} signature
 * @param {string} json
 */
export function bindArguments({ parameters, opaque }, json) {
  const named = parse(json);
  if (opaque) return values(named);
  const bound = [];
  for (let index = 0; index < parameters.length; index++) {
    const { name, conversion } = parameters[index];
    const value = hasOwn(named, name) ? named[name] : undefined;
    if (conversion === null) bound[index] = value;
    else if (conversion === "datetime") bound[index] = value ? toDate(name, value) : undefined;
    else bound[index] = value === undefined || value === null ? value : toBigInt(name, value, json);
  }
  return bound;
}

/**
 * @param {string} name
 * @param {string} expected
 */
const mismatch = (name, expected) =>
  stepError({ kind: "bad_args", name: "BadArguments", message: `the argument \`${name}\` must be ${expected}` });

/**
 * @param {string} name
 * @param {any} value
 */
function toDate(name, value) {
  const date = new Date(value);
  if (Number.isNaN(date.getTime())) throw mismatch(name, "a date such as 2025-07-01T12:00:00Z");
  return date;
}

/**
 * @param {string} name
 * @param {any} value
 * @param {string} json
 */
function toBigInt(name, value, json) {
  // Parsing has rounded a large integer, so read it again with such numbers quoted.
  const quote = (/** @type {string} */ token) => (/^-?\d+$/.test(token) ? `"${token}"` : token);
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  try {
    return BigInt(isRounded ? parse(json.replace(/"(?:[^"\\]+|\\.)*"|[-+.\deE]+/g, quote))[name] : value);
  } catch {
    throw mismatch(name, "an integer");
  }
}
