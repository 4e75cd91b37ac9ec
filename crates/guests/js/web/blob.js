import { showAs } from "../core/inspect.js";
import { concatenate, decodeUtf8, encodeUtf8, isBinary, viewOf } from "../support/bytes.js";
import { streamOf } from "./streams.js";

/** The method that gives a blob's bytes, which a file on disk replaces. */
export const CONTENT = Symbol("content");

/** A blob's own bytes, which must not be changed. @param {Blob} blob @returns {Uint8Array} */
export const bytesOfBlob = (blob) => blob[CONTENT]();

/** @param {unknown} part */
const bytesOfPart = (part) =>
  part instanceof Blob ? bytesOfBlob(part) : isBinary(part) ? viewOf(part) : encodeUtf8(`${part}`);

export class Blob {
  /** @type {Uint8Array<ArrayBuffer>} */
  #bytes;
  #type;

  /** @param {Iterable<unknown>} parts @param {{type?: string}} [options] */
  constructor(parts = [], options) {
    if (typeof parts !== "object") throw new TypeError("the parts of a Blob must be a list");
    this.#bytes = concatenate([...parts].map(bytesOfPart));
    this.#type = /^[ -~]*$/.test(options?.type ?? "") ? `${options?.type ?? ""}`.toLowerCase() : "";
  }

  /** @returns {Uint8Array} */
  [CONTENT]() {
    return this.#bytes;
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new Blob([bytesOfBlob(this).subarray(start, end)], { type });
  }

  async text() {
    return decodeUtf8(bytesOfBlob(this), false);
  }

  async bytes() {
    return bytesOfBlob(this).slice();
  }

  async arrayBuffer() {
    return bytesOfBlob(this).slice().buffer;
  }

  stream() {
    return streamOf(bytesOfBlob(this));
  }
}

export class File extends Blob {
  /** @param {Iterable<unknown>} parts @param {string} name @param {{type?: string, lastModified?: number}} [options] */
  constructor(parts, name, options) {
    super(parts, options);
    this.name = `${name}`;
    this.lastModified = Number(options?.lastModified ?? Date.now());
  }
}

showAs(Blob, ({ size, type }) => ({ size, type }));
showAs(File, ({ size, type, name, lastModified }) => ({ size, type, name, lastModified }));
