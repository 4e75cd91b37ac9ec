// One stream of zlib, which runs in the sandbox and so under its limits.

import { zlib } from "../core/abi.js";

export const [Z_NO_FLUSH, Z_FINISH] = [0, 4];

export const STATUSES = {
  Z_OK: 0,
  Z_STREAM_END: 1,
  Z_NEED_DICT: 2,
  Z_ERRNO: -1,
  Z_STREAM_ERROR: -2,
  Z_DATA_ERROR: -3,
  Z_MEM_ERROR: -4,
  Z_BUF_ERROR: -5,
  Z_VERSION_ERROR: -6,
};
const { Z_OK, Z_STREAM_END, Z_NEED_DICT, Z_MEM_ERROR, Z_BUF_ERROR } = STATUSES;

const GZIP_FIRST_BYTE = 0x1f;

/** @typedef {"deflate" | "deflate-raw" | "gzip" | "gzip-or-deflate"} Format */

/**
 * @typedef {object} Options
 * @property {number} [chunkSize]
 * @property {Uint8Array} [dictionary]
 * @property {boolean} [joinsMembers] Whether another gzip member may follow the first.
 * @property {number} [level]
 * @property {number} [memLevel]
 * @property {number} [strategy]
 * @property {number} [windowBits]
 */

/** @param {number} errno @param {string} message */
export function zlibError(errno, message) {
  const code = Object.entries(STATUSES).find(([, status]) => status === errno)?.[0];
  return Object.assign(new Error(message), { errno, code });
}

/** zlib takes the format as a part of this number. @param {Format} format @param {number} bits */
function windowBitsFor(format, bits) {
  if (format === "deflate-raw") return -Math.max(bits, 9);
  return bits + { deflate: 0, gzip: 16, "gzip-or-deflate": 32 }[format];
}

export class ZlibCodec {
  bytesRead = 0;
  /** Whether there was input beyond the end of the compressed data. */
  hasLeftInput = false;
  #format;
  #compresses;
  #options;
  #handle;
  #output;
  #isAtEnd = false;
  #beginsAsGzip = false;

  /** @param {Format} format @param {boolean} compresses @param {Options} options */
  constructor(format, compresses, options = {}) {
    const { chunkSize = 16 << 10, level = -1, memLevel = 8, strategy = 0, windowBits = 15 } = options;
    this.#format = format;
    this.#compresses = compresses;
    this.#options = options;
    this.#output = new Uint8Array(chunkSize);
    this.#handle = zlib.open(compresses, windowBitsFor(format, windowBits), level, memLevel, strategy);
    this.reset();
  }

  reset() {
    const { dictionary } = this.#options;
    zlib.reset(this.#handle);
    this.#isAtEnd = this.hasLeftInput = false;
    // With zlib's header, the decompressor asks for it later. gzip has none.
    const needsItNow = this.#format === "deflate-raw" || (this.#format === "deflate" && this.#compresses);
    if (dictionary && needsItNow) zlib.setDictionary(this.#handle, dictionary);
  }

  /**
   * Gives the output piece by piece, so that the caller can pause or stop.
   * @param {Uint8Array} input @param {number} flush
   */
  *process(input, flush) {
    if (this.bytesRead === 0) this.#beginsAsGzip = input[0] === GZIP_FIRST_BYTE;
    for (;;) {
      if (this.#isAtEnd && !this.#startNextMember(input)) return;
      const [status, read, written, message] = zlib.step(this.#handle, flush, input, this.#output);
      input = input.subarray(read);
      this.bytesRead += read;
      this.#isAtEnd = status === Z_STREAM_END;
      if (written > 0) yield this.#output.slice(0, written);
      if (status === Z_NEED_DICT) {
        this.#supplyDictionary();
      } else if (status !== Z_OK && status !== Z_BUF_ERROR && status !== Z_STREAM_END) {
        throw zlibError(status, status === Z_MEM_ERROR ? "out of memory" : (message ?? "zlib error"));
      } else if (status !== Z_STREAM_END && written < this.#output.length) {
        if (flush === Z_FINISH) throw zlibError(Z_BUF_ERROR, "unexpected end of file");
        return;
      }
    }
  }

  /** Zeros after a gzip member are padding, and end the data. @param {Uint8Array} rest */
  #startNextMember(rest) {
    if (rest.length === 0) return false;
    const isGzip = !this.#compresses && this.#format.startsWith("gzip") && this.#beginsAsGzip;
    this.hasLeftInput ||= !(this.#options.joinsMembers && isGzip && rest[0] !== 0);
    if (this.hasLeftInput) return false;
    this.reset();
    return true;
  }

  #supplyDictionary() {
    const { dictionary } = this.#options;
    if (!dictionary) throw zlibError(Z_NEED_DICT, "Missing dictionary");
    if (zlib.setDictionary(this.#handle, dictionary) !== Z_OK) throw zlibError(Z_NEED_DICT, "Bad dictionary");
  }
}
