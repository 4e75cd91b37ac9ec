// jq's values as text. An object is a Map, which keeps the order of all keys. An integer too large for a double is a
// bigint until it is calculated with.

import { parse, stringify } from "../../core/abi.js";

const MAX_DEPTH = 256;
const TOKEN = /[\s\ufeff]*("(?:[^"\\]+|\\[^])*"|[^\s"[\]{},:]+|\S|$)/y;
const NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const WORDS = new Map(Object.entries({ true: true, false: false, null: null, nan: NaN }));

/** An error that a filter can catch. */
export class JqError extends Error {
  /** @param {any} value */
  constructor(value) {
    super(typeof value === "string" ? value : `${toJson(value)} (not a string)`);
    this.value = value;
  }
}

/** @param {string} text */
export function numberFrom(text) {
  if (!NUMBER.test(text)) return undefined;
  const number = Number(text);
  return Number.isSafeInteger(number) || !/^-?\d+$/.test(text) ? number : BigInt(text);
}

/** Each of the values in `text`. @param {string} text @returns {Generator<any>} */
export function* valuesIn(text) {
  let at = 0;
  const next = () => {
    TOKEN.lastIndex = at;
    const token = /** @type {RegExpExecArray} */ (TOKEN.exec(text))[1];
    at = TOKEN.lastIndex;
    return token;
  };
  /** @param {string} token @returns {never} */
  const fail = (token) => {
    const line = text.slice(0, at).split("\n").length;
    throw new JqError(token === "" ? "Unfinished JSON term at EOF" : `Invalid JSON text at line ${line}`);
  };
  /** @param {string} end @param {(token: string) => void} readItem */
  const readItems = (end, readItem) => {
    let token = next();
    if (token === end) return;
    for (readItem(token); (token = next()) !== end; readItem(next())) if (token !== ",") fail(token);
  };
  /** @param {string} token @param {number} depth @returns {any} */
  const read = (token, depth) => {
    if (depth > MAX_DEPTH) throw new JqError("Exceeds depth limit for parsing");
    if (token === "[") {
      const items = /** @type {any[]} */ ([]);
      readItems("]", (first) => items.push(read(first, depth + 1)));
      return items;
    }
    if (token === "{") {
      const fields = new Map();
      readItems("}", (key) => {
        if (key[0] !== '"' || next() !== ":") fail(key);
        fields.set(read(key, depth), read(next(), depth + 1));
      });
      return fields;
    }
    if (token[0] !== '"') return WORDS.has(token) ? WORDS.get(token) : (numberFrom(token) ?? fail(token));
    try {
      return parse(token);
    } catch {
      return fail(token);
    }
  };
  for (let token; (token = next()) !== "";) yield read(token, 0);
}

/** @param {string} text */
export function fromJson(text) {
  const values = [...valuesIn(text)];
  if (values.length !== 1) throw new JqError(`Expected one JSON value (while parsing '${text.slice(0, 40)}')`);
  return values[0];
}

/** @param {number} number */
function numberText(number) {
  if (Number.isNaN(number)) return "null";
  const finite = Math.max(-Number.MAX_VALUE, Math.min(number, Number.MAX_VALUE));
  const size = Math.abs(finite);
  if (size === 0 || size >= 1e-4) return Object.is(finite, -0) ? "-0" : String(finite);
  return finite.toExponential().replace(/e-(\d)$/, "e-0$1");
}

/** @param {any} value @param {{indent?: string, sortsKeys?: boolean}} [style] @returns {string} */
export function toJson(value, style = {}, margin = "\n") {
  if (typeof value === "string") return stringify(value);
  if (typeof value === "number") return numberText(value);
  if (typeof value !== "object" || value === null) return String(value);
  const { indent = "", sortsKeys } = style;
  const inner = margin + indent;
  const keys = value instanceof Map ? [...value.keys()] : undefined;
  const items = keys
    ? (sortsKeys ? keys.sort() : keys).map(
        (key) => `${stringify(key)}:${indent && " "}${toJson(value.get(key), style, inner)}`,
      )
    : value.map((/** @type {any} */ item) => toJson(item, style, inner));
  const [open, close] = keys ? "{}" : "[]";
  if (indent === "" || items.length === 0) return open + items.join(",") + close;
  return open + inner + items.join(`,${inner}`) + margin + close;
}

/** @param {any} value */
export const toText = (value) => (typeof value === "string" ? value : toJson(value));
