// Checks arguments and shapes results, as `node:crypto` does everywhere.

import { unsupported } from "../../core/errors.js";
import { asBuffer } from "../../support/buffer.js";
import { isBinary } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { toBytes } from "../../support/encodings.js";
import { HASHES } from "../hashing.js";

export const MAX_INT32 = 2 ** 31 - 1;

/** @param {string} name @param {string} expected */
export const wrongType = (name, expected) =>
  codedError(TypeError, "ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${expected}`);

/** @param {string} name @param {unknown} value */
export const wrongValue = (name, value) =>
  codedError(TypeError, "ERR_INVALID_ARG_VALUE", `The argument '${name}' is invalid. Received ${String(value)}`);

/** @param {string} name @param {unknown} data @param {unknown} [encoding] */
export function bytesOf(name, data, encoding) {
  if (typeof data !== "string" && !isBinary(data)) throw wrongType(name, "a string, a Buffer or other binary data");
  return toBytes(data, encoding === "buffer" ? undefined : encoding);
}

/** @param {string} name @param {unknown} value */
export function integerOf(name, value, min = 0, max = MAX_INT32) {
  if (typeof value !== "number") throw wrongType(name, "a number");
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw codedError(RangeError, "ERR_OUT_OF_RANGE", `"${name}" must be an integer from ${min} to ${max}, not ${value}`);
}

/** The host's name for a hash, of which OpenSSL has several. @param {unknown} name */
export function hashNamed(name) {
  if (typeof name !== "string") throw wrongType("algorithm", "a string");
  if (Object.hasOwn(HASHES, name)) return name;
  const plain = name
    .toLowerCase()
    .replace(/^rsa-|withrsaencryption$/g, "")
    .replace(/^sha2?-/, "sha")
    .replace("/", "-");
  if (!Object.hasOwn(HASHES, plain)) throw unsupported(`the digest ${name}`);
  return plain;
}

/** A buffer, or text if an encoding is named. @param {Uint8Array} bytes @param {string} [encoding] */
export const output = (bytes, encoding) =>
  encoding && encoding !== "buffer" ? asBuffer(bytes).toString(encoding) : asBuffer(bytes);

/**
 * The form of a function that takes a callback last. As in Node, wrong arguments are still thrown.
 * @param {(...values: any[]) => any} perform
 * @param {(result: any) => unknown[]} [spread] The callback's arguments after the error.
 */
export const withCallback =
  (perform, spread = (result) => [result]) =>
  (/** @type {any[]} */ ...values) => {
    const callback = values.pop();
    if (typeof callback !== "function") throw wrongType("callback", "a function");
    try {
      const results = spread(perform(...values));
      queueMicrotask(() => callback(null, ...results));
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      queueMicrotask(() => callback(error));
    }
  };

/** @param {(...values: any[]) => unknown} perform */
export const withOptionalCallback =
  (perform) =>
  (/** @type {any[]} */ ...values) =>
    typeof values.at(-1) === "function" ? withCallback(perform)(...values) : perform(...values);
