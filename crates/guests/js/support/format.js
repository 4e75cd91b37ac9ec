// Joins the arguments of `console.log`, filling in specifiers such as `%s`.

import { stringify } from "../core/abi.js";
import { inspect } from "../core/inspect.js";

/** @param {unknown} value */
const plain = (value) => (typeof value === "string" ? value : inspect(value));

/** @param {(value: any) => number} convert @returns {(value: unknown) => string} */
const numeric = (convert) => (value) =>
  inspect(typeof value === "bigint" ? value : typeof value === "symbol" ? NaN : convert(value));

/** @param {any} value */
const hasOwnText = (value) => typeof value.toString === "function" && !String(value.toString).includes("[native code]");

/** @type {Record<string, (value: any) => string>} */
const SPECIFIERS = {
  "%s": (value) => {
    if (typeof value === "function") return String(value);
    if (typeof value !== "object" || value === null) return plain(value);
    return hasOwnText(value) ? String(value) : inspect(value, { depth: 0 });
  },
  "%d": numeric(Number),
  "%i": numeric(parseInt),
  "%f": numeric(parseFloat),
  "%j": (value) => {
    try {
      return stringify(value);
    } catch (error) {
      if (/circular/i.test(String(error))) return "[Circular]";
      throw error;
    }
  },
  "%o": (value) => inspect(value, { depth: 4 }),
  "%O": (value) => inspect(value),
  "%c": () => "",
};

/** @param {unknown[]} values */
export function format(...values) {
  if (typeof values[0] !== "string" || values.length === 1) return values.map(plain).join(" ");
  let next = 1;
  const filled = values[0].replace(/%[sdifjoOc%]/g, (specifier) => {
    if (specifier === "%%") return "%";
    return next < values.length ? SPECIFIERS[specifier](values[next++]) : specifier;
  });
  return [filled, ...values.slice(next).map(plain)].join(" ");
}
