// Brotli, which the host does on a whole input. So the output comes only when the input has ended.

import { queryBytes } from "../core/abi.js";
import { concatenate } from "../support/bytes.js";
import { STATUSES, Z_FINISH, zlibError } from "./zlib-codec.js";

export class BrotliCodec {
  bytesRead = 0;
  /** The host does not say where the compressed data ends. */
  hasLeftInput = false;
  /** @type {Uint8Array[]} */
  #input = [];
  #question;

  /** @param {boolean} compresses */
  constructor(compresses, quality = 11) {
    this.#question = compresses ? { query: "brotli_compress", quality } : { query: "brotli_decompress" };
  }

  reset() {
    this.#input = [];
  }

  /** @param {Uint8Array} input @param {number} flush */
  *process(input, flush) {
    this.bytesRead += input.length;
    // A copy, since the writer may use its buffer again.
    this.#input.push(flush === Z_FINISH ? input : input.slice());
    if (flush !== Z_FINISH) return;
    const output = this.#convert(concatenate(this.#input.splice(0)));
    if (output.length > 0) yield output;
  }

  /** @param {Uint8Array} whole */
  #convert(whole) {
    try {
      return queryBytes(this.#question, whole);
    } catch (/** @type {any} */ error) {
      if (!(error instanceof TypeError)) throw error;
      if (!/not valid/.test(error.message)) throw new RangeError(error.message);
      throw zlibError(STATUSES.Z_DATA_ERROR, error.message);
    }
  }
}
