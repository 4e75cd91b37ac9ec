// The functions of jq that give one output for an input and the values of their arguments.

import { encodeUtf8 } from "../../support/bytes.js";
import { fromJson, JqError, numberFrom, toJson, toText } from "./json.js";
import { between, format, lengthOf, matchesIn, partsOf, secondsOf, strftime, strptime } from "./strings.js";
import { asArray, asNumber, asString, compare, deletePaths, described, fail, indicesOf } from "./values.js";
import { isTrue, keysOf, OPERATORS, setPath, split, typeOf } from "./values.js";

/** Ends jq at once. */
export class Halt extends Error {
  /** @param {number} exitCode */
  constructor(exitCode) {
    super("halt");
    this.exitCode = exitCode;
  }
}

/** What the running jq has written to its standard error. */
export const diagnostics = { text: "" };

/** @param {any} value @returns {any[]} */
const itemsOf = (value) =>
  Array.isArray(value)
    ? value
    : value instanceof Map
      ? [...value.values()]
      : fail(`Cannot iterate over ${described(value)}`);

/** @param {any} value */
function length(value) {
  if (typeof value === "boolean") fail(`${described(value)} has no length`);
  if (typeof value === "string") return lengthOf(value);
  return typeOf(value) === "number" ? Math.abs(Number(value)) : itemsOf(value ?? []).length;
}

/** @param {any} whole @param {any} part @returns {boolean} */
function contains(whole, part) {
  if (typeOf(whole) !== typeOf(part)) return false;
  if (whole instanceof Map) return [...part].every(([key, value]) => whole.has(key) && contains(whole.get(key), value));
  if (Array.isArray(whole)) return part.every((/** @type {any} */ item) => whole.some((own) => contains(own, item)));
  return typeof whole === "string" ? whole.includes(part) : compare(whole, part) === 0;
}

/** @param {any} value @param {any} key */
function has(value, key) {
  if (value instanceof Map && typeof key === "string") return value.has(key);
  if (Array.isArray(value) && typeOf(key) === "number") return key >= 0 && key < value.length;
  return value !== null && fail(`Cannot check whether ${typeOf(value)} has a ${typeOf(key)} key`);
}

/** The items, sorted by their keys, with those of equal keys together. @param {any} items @param {any[]} keys */
function groups(items, keys) {
  const order = [...asArray(items).keys()].sort((left, right) => compare(keys[left], keys[right]));
  /** @type {any[][]} */
  const all = [];
  for (const [rank, at] of order.entries()) {
    if (rank === 0 || compare(keys[order[rank - 1]], keys[at]) !== 0) all.push([]);
    all[all.length - 1].push(items[at]);
  }
  return all;
}

/** Joining two at a time would copy the start over and over. @param {any[]} items */
function add(items) {
  if (items.length > 0 && items.every(Array.isArray)) return items.flat();
  if (items.length > 0 && items.every((item) => item instanceof Map))
    return new Map(items.flatMap((item) => [...item]));
  return items.reduce((sum, item) => OPERATORS["+"](sum, item), null);
}

/** @param {any} value @param {any} part */
function indices(value, part) {
  if (typeof value === "string") return indicesOf([...value], [...asString(part)]);
  return value === null ? null : indicesOf(asArray(value), Array.isArray(part) ? part : [part]);
}

/** @param {any} item */
const joinable = (item) =>
  typeof item === "object" && item ? fail(`Cannot join with ${described(item)}`) : toText(item ?? "");
/** @param {any} text @param {any} affix */
const areStrings = (text, affix) => typeof text === "string" && typeof affix === "string";

/** @param {string} text @param {any} value */
function noting(text, value) {
  diagnostics.text += text;
  return value;
}

/** @param {unknown} error @returns {never} */
function raise(error) {
  throw error;
}

const MATH = "floor ceil sqrt cbrt trunc exp log log2 log10 sin cos tan asin acos atan".split(" ");

/** @type {Record<string, (input: any, ...args: any[]) => any>} */
export const FUNCTIONS = {
  ...Object.fromEntries(
    MATH.map((name) => [`${name}/0`, (/** @type {any} */ value) => Reflect.get(Math, name)(asNumber(value))]),
  ),
  "round/0": (value) => Math.sign(asNumber(value)) * Math.round(Math.abs(asNumber(value))),
  "abs/0": (value) => Math.abs(asNumber(value)),
  "fabs/0": (value) => Math.abs(asNumber(value)),
  "pow/2": (_input, base, exponent) => asNumber(base) ** asNumber(exponent),
  "infinite/0": () => Infinity,
  "nan/0": () => NaN,
  "isnan/0": (value) => Number.isNaN(asNumber(value)),
  "isinfinite/0": (value) => Math.abs(asNumber(value)) === Infinity,

  "type/0": typeOf,
  "not/0": (value) => !isTrue(value),
  "length/0": length,
  "keys/0": (value) => keysOf(value).sort(compare),
  "keys_unsorted/0": keysOf,
  "has/1": has,
  "contains/1": (whole, part) =>
    typeOf(whole) === typeOf(part)
      ? contains(whole, part)
      : fail(`${described(whole)} and ${described(part)} cannot have their containment checked`),
  "add/0": (value) => add(itemsOf(value)),
  "flatten/1": (value, depth) =>
    asNumber(depth) < 0 ? fail("flatten depth must not be negative") : itemsOf(value).flat(depth),
  "reverse/0": (value) =>
    typeof value === "string" ? [...value].reverse().join("") : asArray(value ?? []).toReversed(),
  "indices/1": indices,
  "_groups/1": groups,
  "setpath/2": (value, path, replacement) => setPath(value, asArray(path), replacement),
  "delpaths/1": (value, paths) => deletePaths(value, asArray(paths).map(asArray)),

  "tostring/0": toText,
  "tojson/0": (value) => toJson(value),
  "fromjson/0": (text) => fromJson(asString(text)),
  "tonumber/0": (value) =>
    typeOf(value) === "number"
      ? value
      : (numberFrom(asString(value).trim()) ?? fail(`${described(value)} cannot be parsed as a number`)),
  "format/1": format,
  "utf8bytelength/0": (text) => encodeUtf8(asString(text)).length,
  "ascii_downcase/0": (text) => asString(text).replace(/[A-Z]+/g, (/** @type {string} */ run) => run.toLowerCase()),
  "ascii_upcase/0": (text) => asString(text).replace(/[a-z]+/g, (/** @type {string} */ run) => run.toUpperCase()),
  "explode/0": (text) => [...asString(text)].map((character) => character.codePointAt(0)),
  "implode/0": (codes) =>
    asArray(codes)
      .map((/** @type {any} */ code) =>
        String.fromCodePoint(asNumber(code) >= 0 && code < 0x110000 ? Math.floor(code) : 0xfffd),
      )
      .join(""),
  "startswith/1": (text, start) => asString(text).startsWith(asString(start)),
  "endswith/1": (text, end) => asString(text).endsWith(asString(end)),
  "ltrimstr/1": (text, start) => (areStrings(text, start) && text.startsWith(start) ? text.slice(start.length) : text),
  "rtrimstr/1": (text, end) =>
    areStrings(text, end) && text.endsWith(end) ? text.slice(0, text.length - end.length) : text,
  "trim/0": (text) => asString(text).trim(),
  "ltrim/0": (text) => asString(text).trimStart(),
  "rtrim/0": (text) => asString(text).trimEnd(),
  "split/1": (text, separator) => split(asString(text), asString(separator)),
  "join/1": (items, separator) => itemsOf(items).map(joinable).join(asString(separator)),
  "_matches/2": matchesIn,
  "_between/1": between,

  "now/0": () => Date.now() / 1000,
  "gmtime/0": partsOf,
  "mktime/0": secondsOf,
  "strftime/1": strftime,
  "strptime/1": strptime,

  "error/0": (value) => raise(new JqError(value)),
  "debug/0": (value) => noting(`["DEBUG:",${toJson(value)}]\n`, value),
  "stderr/0": (value) => noting(toJson(value), value),
  "halt/0": () => raise(new Halt(0)),
  "halt_error/1": (value, code) =>
    raise(noting(typeof value === "string" ? value : `${toJson(value)}\n`, new Halt(asNumber(code)))),
};
