// The built-in methods whose locale and options the engine would ignore.
//
// Optional parameters have a default so that each method keeps the `length` that the standard gives it.

import { stringify } from "../core/abi.js";
import { Collator } from "./collator.js";
import { formatFor } from "./date-time-format.js";
import { answerTo, question } from "./host.js";
import { canonicalList } from "./locales.js";
import { NumberFormat } from "./number-format.js";

/** @typedef {import("./options.js").Options} Options */
/** @typedef {(this: any, locales?: unknown, options?: Options) => string} Method */

const MAX_CACHED = 32;

const TypedArray = Object.getPrototypeOf(Uint8Array);
const { getTime } = Date.prototype;
const { toLowerCase, toUpperCase } = String.prototype;
const { keys: typedKeys } = TypedArray.prototype;
const typedLength = /** @type {() => number} */ (Object.getOwnPropertyDescriptor(TypedArray.prototype, "length")?.get);

/**
 * Whether its JSON tells all that a value says as a locale or as options. That of an `Intl.Locale` does not.
 * @param {unknown} value
 */
function isPlain(value) {
  if (value === undefined || typeof value === "string") return true;
  if (Array.isArray(value)) return value.every((item) => typeof item === "string");
  return value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/**
 * The methods below are called in loops, with the same locale and options each time.
 * @template T
 * @param {(locales: unknown, options: Options | undefined) => T} make
 * @returns {(locales: unknown, options: Options | undefined) => T}
 */
function cached(make) {
  const made = new Map();
  return (locales, options) => {
    const isDefault = locales === undefined && options === undefined;
    if (!isDefault && !(isPlain(locales) && isPlain(options))) return make(locales, options);
    const key = isDefault ? "" : stringify([locales, options]);
    if (!made.has(key)) {
      if (made.size === MAX_CACHED) made.clear();
      made.set(key, make(locales, options));
    }
    return made.get(key);
  };
}

const collator = cached((locales, options) => new Collator(locales, options));
const numberFormat = cached((locales, options) => new NumberFormat(locales, options));

/**
 * A method, since built-in ones have names and are not constructors.
 * @param {string} name
 * @param {(receiver: any, locales: unknown, options: Options | undefined) => string} format
 * @returns {Record<string, Method>}
 */
const method = (name, format) => ({
  [name](locales = undefined, options = undefined) {
    if (this === undefined || this === null) throw new TypeError(`${name} was called on ${this}`);
    return format(this, locales, options);
  },
});

/** @param {string} name @param {"both" | "date" | "time"} use */
function dateMethod(name, use) {
  const dateFormat = cached((locales, options) => formatFor(use, locales, options));
  return method(name, (date, locales, options) => {
    const time = getTime.call(date);
    return Number.isNaN(time) ? "Invalid Date" : dateFormat(locales, options).format(time);
  });
}

/** @param {() => number | bigint} valueOf */
const numberMethod = (valueOf) =>
  method("toLocaleString", (number, locales, options) => numberFormat(locales, options).format(valueOf.call(number)));

/** @param {(list: any) => number} lengthOf */
const listMethod = (lengthOf) =>
  method("toLocaleString", (list, locales, options) => {
    let text = "";
    for (let index = 0, length = Math.trunc(lengthOf(list)); index < length; index++) {
      const item = list[index];
      if (index > 0) text += ",";
      if (item !== undefined && item !== null) text += `${item.toLocaleString(locales, options)}`;
    }
    return text;
  });

/** @param {Uint8Array} list */
function checkedLength(list) {
  // Throws if the buffer is detached or has shrunk, where the length would be 0.
  typedKeys.call(list);
  return typedLength.call(list);
}

/** @param {string} name @param {() => string} convert */
const caseMethod = (name, convert) =>
  method(name, (text, locales) => {
    const string = `${text}`;
    // Only these languages have case rules of their own.
    const [locale] = /^(az|el|lt|tr)\b/.exec(canonicalList(locales)[0] ?? "") ?? [];
    if (locale === undefined) return convert.call(string);
    const change = question("change_case", { locale, upper: convert === toUpperCase });
    // A lone surrogate cannot cross to the host.
    return string.replace(/\P{Cs}+/gu, (run) => answerTo(change, run));
  });

const comparison = {
  /** @this {unknown} @param {unknown} other @param {unknown} [locales] @param {Options} [options] */
  localeCompare(other, locales = undefined, options = undefined) {
    if (this === undefined || this === null) throw new TypeError(`localeCompare was called on ${this}`);
    return collator(locales, options).compare(this, other);
  },
};

/** @type {[object, Record<string, unknown>][]} */
export const localeMethods = [
  [Date.prototype, dateMethod("toLocaleString", "both")],
  [Date.prototype, dateMethod("toLocaleDateString", "date")],
  [Date.prototype, dateMethod("toLocaleTimeString", "time")],
  [Number.prototype, numberMethod(Number.prototype.valueOf)],
  [BigInt.prototype, numberMethod(BigInt.prototype.valueOf)],
  [Array.prototype, listMethod((list) => list.length)],
  [TypedArray.prototype, listMethod(checkedLength)],
  [String.prototype, caseMethod("toLocaleLowerCase", toLowerCase)],
  [String.prototype, caseMethod("toLocaleUpperCase", toUpperCase)],
  [String.prototype, comparison],
];
