// Binds named JSON arguments to a function's parameters.

import { ask, input, operation, parse, stringify, warn } from "./abi.js";
import { stepError } from "./errors.js";
import { parameterNames } from "./parameters.js";
import { revived } from "./values.js";

/** @typedef {{name: string, conversion: "datetime" | "bigint" | null}} Parameter */
/** @typedef {{parameters: Parameter[], opaque: boolean}} Signature */

const { hasOwn, keys, values } = Object;
const INPUT = operation("input");

/** @param {boolean} mayHoldBytes */
export const readArguments = (mayHoldBytes) => input(mayHoldBytes ? revived : undefined);

/**
 * Arguments for `signature` as JSON, if each is bound by its name and as it is.
 * @param {Signature} signature
 */
export function plainSample({ parameters, opaque }) {
  if (opaque || parameters.some(({ conversion }) => conversion !== null)) return undefined;
  const names = parameters.map(({ name }) => name);
  return new Set(names).size === names.length ? `{${names.map((name) => `${stringify(name)}:0`)}}` : undefined;
}

/**
 * @param {Signature} signature
 * @param {Record<string, any>} named
 * @param {Function} entry
 */
export function bindArguments({ parameters, opaque }, named, entry) {
  if (opaque) return bindByText(named, entry);
  const bound = [];
  for (let index = 0; index < parameters.length; index++) {
    const { name, conversion } = parameters[index];
    const value = hasOwn(named, name) ? named[name] : undefined;
    if (conversion === null) bound[index] = value;
    else if (conversion === "datetime") bound[index] = value ? toDate(name, value) : undefined;
    else bound[index] = value === undefined || value === null ? value : toBigInt(name, value);
  }
  return bound;
}

/** @param {string} message */
const badArguments = (message) => stepError({ kind: "bad_args", name: "BadArguments", message });

/**
 * @param {string} name
 * @param {string} expected
 */
const mismatch = (name, expected) => badArguments(`the argument \`${name}\` must be ${expected}`);

/**
 * For an entry point that is imported or computed. The order of the arguments never counts.
 * @param {Record<string, unknown>} named
 * @param {Function} entry
 */
function bindByText(named, entry) {
  const given = keys(named);
  if (given.length === 0) return [];
  const fix = "write the entry point out, as in `export const main = (a, b) => f(a, b)`";
  const names = parameterNames(entry);
  if (names === undefined) {
    if (given.length === 1) return values(named);
    throw badArguments(`the entry point's parameters have no names to bind ${given.join(", ")} to; ${fix}`);
  }
  const unknown = given.filter((name) => !names.includes(name));
  // Then the names are likely to be those of a wrapper or a minifier.
  if (names.length > 0 && unknown.length === given.length) {
    throw badArguments(`the entry point takes ${names.join(", ")} but was given ${given.join(", ")}; ${fix}`);
  }
  if (unknown.length > 0) warn(`arguments that the entry point does not take were dropped: ${unknown.join(", ")}`);
  return names.map((name) => (hasOwn(named, name) ? named[name] : undefined));
}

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
 */
function toBigInt(name, value) {
  // Parsing has rounded a large integer, so read it again with such numbers quoted.
  const quote = (/** @type {string} */ token) => (/^-?\d+$/.test(token) ? `"${token}"` : token);
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  const exact = () => parse(String(ask(INPUT)).replace(/"(?:[^"\\]+|\\.)*"|[-+.\deE]+/g, quote))[name];
  try {
    return BigInt(isRounded ? exact() : value);
  } catch {
    throw mismatch(name, "an integer");
  }
}
