// `Intl`, and the built-in methods whose locale and options the engine would ignore.

import { stringify } from "../core/door.js";
import { unsupported } from "../core/errors.js";
import { guarded } from "../support/missing.js";
import { Collator } from "./collator.js";
import { DateTimeFormat, withDefaults } from "./date-time-format.js";
import { NumberFormat } from "./number-format.js";

/** @typedef {import("./options.js").Options} Options */

const MAX_CACHED = 32;

/**
 * These constructors work without `new`.
 * @param {new (locales?: unknown, options?: Options) => object} Type
 */
const callable = (Type) => new Proxy(Type, { apply: (_, __, values) => new Type(...values) });

export const Intl = guarded("Intl", {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
});

/**
 * The methods below are called in loops, with the same locale and options each time.
 * @template T
 * @param {(locales: unknown, options: Options | undefined) => T} make
 * @returns {(locales: unknown, options: Options | undefined) => T}
 */
function cached(make) {
  const made = new Map();
  return (locales, options) => {
    const key = locales === undefined && options === undefined ? "" : stringify([locales, options]);
    if (made.size === MAX_CACHED) made.clear();
    if (!made.has(key)) made.set(key, make(locales, options));
    return made.get(key);
  };
}

const collator = cached((locales, options) => new Collator(locales, options));
const numberFormat = cached((locales, options) => new NumberFormat(locales, options));

/** @param {"both" | "date" | "time"} use */
function dateMethod(use) {
  const dateFormat = cached((locales, options) => new DateTimeFormat(locales, withDefaults(options, use)));
  /** @this {Date} @param {unknown} [locales] @param {Options} [options] */
  return function (locales, options) {
    return Number.isNaN(this.getTime()) ? "Invalid Date" : dateFormat(locales, options).format(this);
  };
}

const numberMethods = {
  /** @this {number | bigint} @param {unknown} [locales] @param {Options} [options] */
  toLocaleString(locales, options) {
    return numberFormat(locales, options).format(this.valueOf());
  },
};

const listMethods = {
  /** @this {ArrayLike<any>} @param {unknown} [locales] @param {Options} [options] */
  toLocaleString(locales, options) {
    return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? "").join(",");
  },
};

/** @param {() => string} convert */
const caseMethod = (convert) =>
  /** @this {string} @param {unknown} [locales] */
  function (locales) {
    // Only these languages have case rules of their own.
    if (/^(az|el|hy|lt|tr)\b/i.test(`${locales}`)) throw unsupported(`changing case in the locale ${locales}`);
    return convert.call(this);
  };

const stringMethods = {
  /** @this {string} @param {unknown} other @param {unknown} [locales] @param {Options} [options] */
  localeCompare(other, locales, options) {
    return collator(locales, options).compare(this, other);
  },
  toLocaleLowerCase: caseMethod(String.prototype.toLowerCase),
  toLocaleUpperCase: caseMethod(String.prototype.toUpperCase),
};

/** @type {[object, Record<string, unknown>][]} */
export const localeMethods = [
  [
    Date.prototype,
    {
      toLocaleString: dateMethod("both"),
      toLocaleDateString: dateMethod("date"),
      toLocaleTimeString: dateMethod("time"),
    },
  ],
  [Number.prototype, numberMethods],
  [BigInt.prototype, numberMethods],
  [Array.prototype, listMethods],
  [Object.getPrototypeOf(Uint8Array.prototype), listMethods],
  [String.prototype, stringMethods],
];
