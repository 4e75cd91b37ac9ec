// Bytes, and what the host computes from them.

import { call, operation, queryBytes, queryText, receive, stringify } from "../core/abi.js";

const RANDOM = operation("random");
const MAX_RANDOM_BYTES = 1 << 20;

/** @param {string} text */
export const encodeUtf8 = (text) => queryBytes({ query: "echo" }, text.toWellFormed());

// A database driver decodes every field by itself, and making the JSON would be most of that.
const [KEEPING_MARK, DROPPING_MARK] = [true, false].map((keepsMark) =>
  stringify({ query: "decode", label: "utf-8", fatal: false, ignore_bom: keepsMark }),
);

/** @param {Uint8Array} bytes */
export const decodeUtf8 = (bytes, keepsMark = true) => queryText(keepsMark ? KEEPING_MARK : DROPPING_MARK, bytes);

/** @param {unknown} value @returns {value is ArrayBuffer | ArrayBufferView} */
export const isBinary = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value);

/**
 * A plain view of the same memory.
 * @param {unknown} source
 */
export function viewOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  throw new TypeError("expected an ArrayBuffer, a typed array or a DataView");
}

/** @param {Uint8Array[]} chunks */
export function concatenate(chunks) {
  const joined = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    joined.set(chunk, offset);
    offset += chunk.length;
  }
  return joined;
}

/** @param {Uint8Array} left @param {Uint8Array} right */
export function isSameInConstantTime(left, right) {
  return left.length === right.length && left.reduce((bits, byte, index) => bits | (byte ^ right[index]), 0) === 0;
}

/**
 * @template {Uint8Array} T
 * @param {T} target
 */
export function fillRandom(target) {
  for (let offset = 0; offset < target.length; offset += MAX_RANDOM_BYTES) {
    target.set(receive(call(RANDOM, Math.min(MAX_RANDOM_BYTES, target.length - offset))), offset);
  }
  return target;
}
