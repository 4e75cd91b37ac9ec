// Checks of what a caller passes. Each takes the name to use in its error, and gives the value back.
"use strict";

const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { BadArgsError } = require("./errors.js").errorClasses;

/** @param {string} name @param {string} expected @param {unknown} value */
function wrongType(name, expected, value) {
  const isObject = typeof value === "object" && value !== null;
  const type = isObject ? Object.prototype.toString.call(value).slice("[object ".length, -1) : typeof value;
  return new TypeError(`\`${name}\` takes ${expected}, not ${value === null ? "null" : type}`);
}

/** @param {string} name @param {unknown} value */
function text(name, value) {
  if (typeof value !== "string") throw wrongType(name, "a string", value);
  if (!value.isWellFormed()) throw new BadArgsError(`\`${name}\` has half of a surrogate pair`);
  return value;
}

/** @param {string} name @param {unknown} value */
function flag(name, value) {
  if (typeof value !== "boolean") throw wrongType(name, "true or false", value);
  return value;
}

/** @param {string} name @param {unknown} value */
function number(name, value) {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  return value;
}

/** @template T @param {string} name @param {T} value */
function callable(name, value) {
  if (typeof value !== "function") throw wrongType(name, "a function", value);
  return value;
}

/**
 * The result is absolute, since the current folder may change before it is used.
 * @param {string} name
 * @param {unknown} value
 */
function path(name, value) {
  return value instanceof URL ? fileURLToPath(value) : resolve(text(name, value));
}

/**
 * @template T
 * @param {string} name
 * @param {unknown} value
 * @param {(name: string, item: unknown) => T} check
 */
function list(name, value, check) {
  if (!Array.isArray(value)) throw wrongType(name, "an array", value);
  return Array.from(value, (item, index) => check(`${name}[${index}]`, item));
}

/** @param {string} name @param {unknown} value */
function object(name, value) {
  // A module's exports can serve as tools.
  const tag = Object.prototype.toString.call(value);
  if (tag !== "[object Object]" && tag !== "[object Module]") throw wrongType(name, "an object", value);
  return /** @type {Record<string, unknown>} */ (value);
}

/**
 * @template T
 * @param {string} name
 * @param {unknown} value
 * @param {(name: string, member: unknown) => T} check
 * @returns {Record<string, T>}
 */
function record(name, value, check) {
  const entries = Object.entries(object(name, value));
  return Object.fromEntries(entries.map(([key, member]) => [text(name, key), check(`${name}.${key}`, member)]));
}

/**
 * An object that has no other keys than `known`.
 * @param {string} name
 * @param {unknown} value
 * @param {string[]} known
 */
function only(name, value, known) {
  const members = object(name, value);
  const unknown = Object.keys(members).find((key) => !known.includes(key));
  if (unknown !== undefined) throw new TypeError(`\`${name}\` has no \`${unknown}\`; it takes ${known.join(", ")}`);
  return members;
}

/** @param {unknown} value */
function signal(value) {
  if (value === undefined || value instanceof AbortSignal) return value;
  throw wrongType("signal", "an AbortSignal", value);
}

exports.callable = callable;
exports.flag = flag;
exports.list = list;
exports.number = number;
exports.object = object;
exports.only = only;
exports.path = path;
exports.record = record;
exports.signal = signal;
exports.text = text;
exports.wrongType = wrongType;
