// What jq does with its values: order, arithmetic and paths. No value is changed in place.

import { JqError, toJson } from "./json.js";

const TYPE_ORDER = ["null", "boolean", "number", "string", "array", "object"];
const MAX_INDEX = 2 ** 29;
const { isArray } = Array;

/** @param {any} value */
export function typeOf(value) {
  if (value === null) return "null";
  if (typeof value === "bigint") return "number";
  return isArray(value) ? "array" : typeof value;
}

/** @param {any} value */
export const isTrue = (value) => value !== null && value !== false;

/** @param {any} value */
export function described(value) {
  const json = toJson(value);
  return `${typeOf(value)} (${json.length > 14 ? `${json.slice(0, 11)}...` : json})`;
}

/** @param {string} message @returns {never} */
export function fail(message) {
  throw new JqError(message);
}

/** @param {string} type @returns {(value: any) => any} */
const requiring = (type) => (value) => (typeOf(value) === type ? value : fail(`${described(value)} is no ${type}`));
export const asString = requiring("string");
export const asArray = requiring("array");
/** @param {any} value */
export const asNumber = (value) => Number(requiring("number")(value));

/** @param {any} value @returns {any[]} */
export const keysOf = (value) =>
  isArray(value) || value instanceof Map ? [...value.keys()] : fail(`${described(value)} has no keys`);

/** @param {any} left @param {any} right @returns {number} */
export function compare(left, right) {
  const type = typeOf(left);
  if (type !== typeOf(right)) return TYPE_ORDER.indexOf(type) - TYPE_ORDER.indexOf(typeOf(right));
  if (type === "object") {
    const keys = keysOf(left).sort();
    const valuesOf = (/** @type {Map<string, any>} */ object) => keys.map((key) => object.get(key));
    return compare(keys, keysOf(right).sort()) || compare(valuesOf(left), valuesOf(right));
  }
  if (type !== "array") return Number.isNaN(left) || left < right ? -1 : Number.isNaN(right) || left > right ? 1 : 0;
  for (let at = 0; at < left.length && at < right.length; at++) {
    const order = compare(left[at], right[at]);
    if (order !== 0) return order;
  }
  return left.length - right.length;
}

/** @param {string} text @param {string} separator */
export const split = (text, separator) => (text === "" ? [] : separator === "" ? [...text] : text.split(separator));

/** @param {Map<string, any>} left @param {Map<string, any>} right */
function merged(left, right) {
  const result = new Map(left);
  for (const [key, value] of right) {
    result.set(key, value instanceof Map && left.get(key) instanceof Map ? merged(left.get(key), value) : value);
  }
  return result;
}

/** @typedef {(left: any, right: any) => any} Operation */

/** @param {string} verb @param {Record<string, Operation>} byTypes @returns {Operation} */
const operation = (verb, byTypes) => (left, right) => {
  const perform = byTypes[`${typeOf(left)} ${typeOf(right)}`];
  if (!perform) fail(`${described(left)} and ${described(right)} cannot be ${verb}`);
  return perform(typeof left === "bigint" ? Number(left) : left, typeof right === "bigint" ? Number(right) : right);
};

/** @param {number} left @param {number} right */
const divisor = (left, right) =>
  right === 0
    ? fail(`${described(left)} and ${described(right)} cannot be divided because the divisor is zero`)
    : right;
/** @type {Operation} */
const repeated = (text, count) => (count > 0 ? text.repeat(Math.max(1, count)) : null);

const sum = operation("added", {
  "number number": (left, right) => left + right,
  "string string": (left, right) => left + right,
  "array array": (left, right) => left.concat(right),
  "object object": (left, right) => new Map([...left, ...right]),
});

/** @type {Record<string, Operation>} */
export const OPERATORS = {
  "+": (left, right) => (left === null ? right : right === null ? left : sum(left, right)),
  "-": operation("subtracted", {
    "number number": (left, right) => left - right,
    "array array": (left, right) => left.filter((/** @type {any} */ item) => indicesOf(right, [item]).length === 0),
  }),
  "*": operation("multiplied", {
    "number number": (left, right) => left * right,
    "string number": repeated,
    "number string": (count, text) => repeated(text, count),
    "object object": merged,
  }),
  "/": operation("divided", { "number number": (left, right) => left / divisor(left, right), "string string": split }),
  "%": operation("divided", {
    "number number": (left, right) => (Math.trunc(left) % divisor(left, Math.trunc(right))) + 0,
  }),
  "==": (left, right) => compare(left, right) === 0,
  "!=": (left, right) => compare(left, right) !== 0,
  "<": (left, right) => compare(left, right) < 0,
  "<=": (left, right) => compare(left, right) <= 0,
  ">": (left, right) => compare(left, right) > 0,
  ">=": (left, right) => compare(left, right) >= 0,
};

/** @param {any[]} items @param {any[]} part */
export const indicesOf = (items, part) =>
  [...items.keys()].filter((at) => part.length > 0 && compare(items.slice(at, at + part.length), part) === 0);

/** @param {Map<string, any>} slice @param {number} length */
function boundsOf(slice, length) {
  const [start, end] = [slice.get("start") ?? 0, slice.get("end") ?? length]
    .map(asNumber)
    .map((bound) => Math.min(length, Math.max(0, bound < 0 ? bound + length : bound)));
  return [Math.floor(start), Math.max(Math.floor(start), Math.ceil(end))];
}

/** @param {any} value @param {any} key A name, a position, or a slice as `{start, end}`. @returns {any} */
export function index(value, key) {
  if (value instanceof Map && typeof key === "string") return value.get(key) ?? null;
  if (isArray(value) && typeOf(key) === "number")
    return Number.isNaN(key) ? null : (value.at(Math.floor(Number(key))) ?? null);
  if (value === null && ["string", "number", "object"].includes(typeOf(key))) return null;
  if (isArray(value) && key instanceof Map) return value.slice(...boundsOf(key, value.length));
  if (typeof value === "string" && key instanceof Map) return index([...value], key).join("");
  if (isArray(value) && isArray(key)) return indicesOf(value, key);
  return fail(`Cannot index ${typeOf(value)} with ${typeof key === "string" ? `string ${toJson(key)}` : typeOf(key)}`);
}

/** @param {any} value @param {any[]} path */
export const getPath = (value, path) => path.reduce((inner, key) => index(inner, key), value);

/** @param {any} value @param {any[]} path @param {any} replacement @returns {any} */
export function setPath(value, path, replacement) {
  if (path.length === 0) return replacement;
  const [key, ...rest] = path;
  const inner = setPath(index(value, key), rest, replacement);
  if (typeof key === "string") return new Map(value).set(key, inner);
  const items = [...asArray(value ?? [])];
  if (key instanceof Map) {
    const [start, end] = boundsOf(key, items.length);
    return items.slice(0, start).concat(asArray(inner), items.slice(end));
  }
  const at = Math.floor(asNumber(key)) + (key < 0 ? items.length : 0);
  if (!(at >= 0 && at < MAX_INDEX)) fail(at < 0 ? "Out of bounds negative array index" : "Array index too large");
  while (items.length < at) items.push(null);
  items[at] = inner;
  return items;
}

/**
 * All at once, so that no deletion moves what another means.
 * @param {any} value @param {any[][]} paths @returns {any}
 */
export function deletePaths(value, paths) {
  if (value === null || paths.some((path) => path.length === 0)) return null;
  if (paths.length === 0) return value;
  /** @type {Map<any, any[][]>} */
  const byKey = new Map();
  const add = (/** @type {any} */ key, /** @type {any[]} */ rest) =>
    byKey.get(key)?.push(rest) ?? byKey.set(key, [rest]);
  for (const [key, ...rest] of paths) {
    index(value, key);
    const positions = isArray(value) && key instanceof Map ? index(keysOf(value), key) : undefined;
    if (positions === undefined) add(key < 0 && isArray(value) ? key + value.length : key, rest);
    else if (rest.length === 0) for (const at of positions) add(at, []);
    else add(index(positions, rest[0]), rest.slice(1));
  }
  const kept = keysOf(value).filter((key) => !byKey.get(key)?.some((rest) => rest.length === 0));
  const inner = (/** @type {any} */ key) => deletePaths(index(value, key), byKey.get(key) ?? []);
  return isArray(value) ? kept.map(inner) : new Map(kept.map((key) => [key, inner(key)]));
}
