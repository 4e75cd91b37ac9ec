// Node's encodings of bytes as text.

import { decodeUtf8, encodeUtf8, viewOf } from "./bytes.js";
import { codedError } from "./coded-error.js";

/** Few enough to pass as arguments. */
const CODES_PER_CALL = 8192;

/** @typedef {{toBytes(text: string): Uint8Array, toText(bytes: Uint8Array): string}} Encoding */

/** @param {Uint8Array | Uint16Array} codes */
function fromCodes(codes) {
  let text = "";
  for (let start = 0; start < codes.length; start += CODES_PER_CALL) {
    text += Reflect.apply(String.fromCharCode, null, codes.subarray(start, start + CODES_PER_CALL));
  }
  return text;
}

/** @param {string} text */
function codesOf(text) {
  const codes = new Uint16Array(text.length);
  for (let index = 0; index < text.length; index++) codes[index] = text.charCodeAt(index);
  return codes;
}

/**
 * Node takes both alphabets, skips other characters and stops at the padding.
 * @param {string} text
 */
function fromBase64(text) {
  const digits = text
    .split("=", 1)[0]
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z\d+/]/g, "");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

/** @param {string} text */
function fromHex(text) {
  const end = text.search(/[^\da-f]|$/i);
  return Uint8Array.fromHex(text.slice(0, end - (end % 2)));
}

/** @type {Encoding} */
const latin1 = { toBytes: (text) => new Uint8Array(codesOf(text)), toText: fromCodes };

/** @type {Encoding} */
const utf16le = {
  toBytes: (text) => viewOf(codesOf(text)),
  toText: (bytes) => fromCodes(new Uint16Array(bytes.slice().buffer, 0, bytes.length >> 1)),
};

/** @type {Record<string, Encoding>} */
const ENCODINGS = {
  utf8: { toBytes: encodeUtf8, toText: decodeUtf8 },
  hex: { toBytes: fromHex, toText: (bytes) => bytes.toHex() },
  base64: { toBytes: fromBase64, toText: (bytes) => bytes.toBase64() },
  base64url: { toBytes: fromBase64, toText: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
  ascii: { ...latin1, toText: (bytes) => fromCodes(bytes.map((byte) => byte & 0x7f)) },
  latin1,
  binary: latin1,
  utf16le,
  ucs2: utf16le,
};

/** @param {unknown} name */
const keyOf = (name) => String(name).toLowerCase().replace("-", "");

/** @param {unknown} name */
export const isEncoding = (name) => Object.hasOwn(ENCODINGS, keyOf(name));

/** @param {unknown} name */
export function encodingNamed(name) {
  if (!name || name === "utf8" || name === "utf-8") return ENCODINGS.utf8;
  if (!isEncoding(name)) throw codedError(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
  return ENCODINGS[keyOf(name)];
}

/**
 * The bytes of text in an encoding, or a view of binary data.
 * @param {unknown} data @param {unknown} [encoding]
 */
export const toBytes = (data, encoding) =>
  typeof data === "string" ? encodingNamed(encoding).toBytes(data) : viewOf(data);
