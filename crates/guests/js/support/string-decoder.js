// Node's `StringDecoder`, which holds back a character until all of its bytes have come.

import { wholeUtf8 } from "../web/splitting.js";
import { concatenate, viewOf } from "./bytes.js";
import { callable } from "./callable.js";
import { encodingNamed } from "./encodings.js";

const HELD = Symbol("held");
const NAMES = ["utf8", "utf16le", "latin1", "base64", "base64url", "ascii", "hex"];

/**
 * How many of the bytes can be decoded without those that follow.
 * @param {string} encoding
 * @param {Uint8Array} bytes
 */
function completeLength(encoding, bytes) {
  if (encoding === "utf8") return wholeUtf8(bytes);
  if (encoding.startsWith("base64")) return bytes.length - (bytes.length % 3);
  if (encoding !== "utf16le") return bytes.length;
  const even = bytes.length - (bytes.length % 2);
  const endsInHighSurrogate = (bytes[even - 1] & 0xfc) === 0xd8;
  return endsInHighSurrogate ? even - 2 : even;
}

/** @param {any} decoder @param {string} [encoding] */
function setUp(decoder, encoding) {
  decoder.encoding = NAMES.find((name) => encodingNamed(name) === encodingNamed(encoding));
  decoder[HELD] = new Uint8Array();
}

export const StringDecoder = callable(
  class StringDecoder {
    /** @param {string} [encoding] */
    constructor(encoding) {
      setUp(this, encoding);
    }

    /** @this {any} @param {unknown} chunk @returns {string} */
    write(chunk) {
      if (typeof chunk === "string") return chunk;
      const bytes = this[HELD].length > 0 ? concatenate([this[HELD], viewOf(chunk)]) : viewOf(chunk);
      const end = completeLength(this.encoding, bytes);
      this[HELD] = bytes.slice(end);
      return encodingNamed(this.encoding).toText(bytes.subarray(0, end));
    }

    /** @this {any} @param {unknown} [chunk] @returns {string} */
    end(chunk) {
      const text = chunk === undefined ? "" : this.write(chunk);
      const rest = encodingNamed(this.encoding).toText(this[HELD]);
      this[HELD] = new Uint8Array();
      return text + rest;
    }
  },
  setUp,
);
