// Values to JSON text and back, with bytes, and without rounding an integer or dropping a value.
"use strict";

const { randomUUID } = require("node:crypto");
const { types } = require("node:util");
const { BadArgsError } = require("./errors.js").errorClasses;

/** Above the engine's own limit, whose message is the one to show. It stops a cycle. */
const MAX_DEPTH = 128;
/** The digits of every integer from 2**53 on match this. */
const MAY_BE_UNSAFE = /9\d{15}|\d{17}/;
/** Marks a big integer while it is parsed. No step knows it. */
const BIG_INTEGER_KEY = randomUUID();

/**
 * What the receiver can read. By default bytes are base64 text, and an integer from 2**53 on is refused.
 * @typedef {{ taggedBytes?: boolean, bigIntegers?: boolean }} Encoding
 */

/**
 * A view of `value`, if it is bytes.
 * @param {unknown} value
 */
function bytesOf(value) {
  if (types.isUint8Array(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return types.isAnyArrayBuffer(value) ? Buffer.from(value) : undefined;
}

/**
 * @param {string} what Names the value in an error.
 * @param {unknown} value
 * @param {Encoding} [encoding]
 */
function stringify(what, value, encoding = {}) {
  /** @type {(string | number)[]} */
  const path = [];

  /** @param {string} reason @returns {never} */
  function refuse(reason) {
    const place = path.length > 0 ? ` at \`${path.slice(0, 8).join(".")}\`` : "";
    throw new BadArgsError(`${what} cannot be JSON${place}: ${reason}`);
  }

  /** @param {string | number} key @param {unknown} member */
  function writeMember(key, member) {
    if (path.push(key) > MAX_DEPTH) refuse("it has a cycle, or is nested too deeply");
    const text = write(member);
    path.pop();
    return text;
  }

  /** @param {Iterable<[unknown, unknown]>} entries */
  function writeEntries(entries) {
    const members = [];
    for (const [key, member] of entries) {
      if (typeof key !== "string") refuse("a Map's keys must be strings");
      if (member !== undefined) members.push(`${write(key)}:${writeMember(key, member)}`);
    }
    return `{${members.join(",")}}`;
  }

  /** @param {object} object @returns {string} */
  function writeObject(object) {
    const base64 = bytesOf(object)?.toString("base64");
    if (base64 !== undefined) return encoding.taggedBytes ? `{"$bytes":"${base64}"}` : `"${base64}"`;
    if (types.isDate(object) && Number.isNaN(object.getTime())) refuse("the date is invalid");
    if ("toJSON" in object && typeof object.toJSON === "function") {
      const replaced = object.toJSON();
      if (replaced !== object) return write(replaced);
    }
    if (Array.isArray(object) || types.isSet(object) || types.isTypedArray(object)) {
      const items = /** @type {Iterable<unknown>} */ (object);
      return `[${Array.from(items, (item, index) => writeMember(index, item)).join(",")}]`;
    }
    if (types.isMap(object)) return writeEntries(object);
    // A promise, an error or a stream would be written as `{}`.
    const tag = Object.prototype.toString.call(object).slice("[object ".length, -1);
    return tag === "Object" ? writeEntries(Object.entries(object)) : refuse(`it is of the type ${tag}`);
  }

  /** @param {unknown} item @returns {string} */
  function write(item) {
    switch (typeof item) {
      case "undefined":
        return "null";
      case "boolean":
        return String(item);
      case "number":
        return Number.isFinite(item) ? String(item) : refuse(`it is ${item}`);
      case "bigint":
        if (encoding.bigIntegers || Number.isSafeInteger(Number(item))) return String(item);
        return refuse("an integer from 2**53 on could be rounded on its way; give it as a string");
      case "string":
        return item.isWellFormed() ? JSON.stringify(item) : refuse("it has half of a surrogate pair");
      case "object":
        return item === null ? "null" : writeObject(item);
      default:
        return refuse(`it is a ${typeof item}`);
    }
  }

  return write(value);
}

/**
 * The index after the string that opens at `start`.
 * @param {string} text
 * @param {number} start
 */
function endOfString(text, start) {
  let index = start + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === "\\" ? 2 : 1;
  return index + 1;
}

/**
 * Wraps each integer that a number cannot hold, since Node 20 does not show a reviver the digits.
 * @param {string} text
 */
function markBigIntegers(text) {
  const tokens = /"|-?\d+([.eE][\d.eE+-]*)?/g;
  let marked = "";
  let copied = 0;
  for (let match = tokens.exec(text); match !== null; match = tokens.exec(text)) {
    const [token, fraction] = match;
    if (token === '"') {
      tokens.lastIndex = endOfString(text, match.index);
    } else if (fraction === undefined && !Number.isSafeInteger(Number(token))) {
      marked += `${text.slice(copied, match.index)}{"${BIG_INTEGER_KEY}":"${token}"}`;
      copied = tokens.lastIndex;
    }
  }
  return marked + text.slice(copied);
}

/**
 * An integer from 2**53 on becomes a bigint.
 * @param {string} text
 * @param {"as buffers" | "as text"} [taggedBytes] How to give `{"$bytes": …}`, where the text may have that.
 * @returns {any}
 */
function parse(text, taggedBytes) {
  const marked = MAY_BE_UNSAFE.test(text) ? markBigIntegers(text) : text;
  const hasBytes = taggedBytes !== undefined && text.includes('"$bytes"');
  if (marked.length === text.length && !hasBytes) return JSON.parse(text);
  return JSON.parse(marked, (_key, value) => {
    if (typeof value !== "object" || value === null) return value;
    if (BIG_INTEGER_KEY in value) return BigInt(value[BIG_INTEGER_KEY]);
    if (!hasBytes || typeof value.$bytes !== "string" || Object.keys(value).length !== 1) return value;
    const bytes = Buffer.from(value.$bytes, "base64");
    // Buffer.from skips what is not base64, and such an object is the step's own data.
    if (bytes.toString("base64") !== value.$bytes) return value;
    return taggedBytes === "as text" ? value.$bytes : bytes;
  });
}

exports.bytesOf = bytesOf;
exports.parse = parse;
exports.stringify = stringify;
