import { showAs } from "../core/inspect.js";
import { concatenate, decodeUtf8, encodeUtf8, isBinary, viewOf } from "../support/bytes.js";
import { streamOf } from "./streams.js";

/** A blob's own bytes, which must not be changed. @type {(blob: Blob) => Uint8Array} */
export let bytesOfBlob;

/** @param {unknown} part */
const bytesOfPart = (part) =>
  part instanceof Blob ? bytesOfBlob(part) : isBinary(part) ? viewOf(part) : encodeUtf8(`${part}`);

export class Blob {
  /** @type {Uint8Array<ArrayBuffer>} */
  #bytes;
  #type;

  static {
    bytesOfBlob = (blob) => blob.#bytes;
  }

  /** @param {Iterable<unknown>} parts @param {{type?: string}} [options] */
  constructor(parts = [], options) {
    if (typeof parts !== "object") throw new TypeError("the parts of a Blob must be a list");
    this.#bytes = concatenate([...parts].map(bytesOfPart));
    this.#type = /^[ -~]*$/.test(options?.type ?? "") ? `${options?.type ?? ""}`.toLowerCase() : "";
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async text() {
    return decodeUtf8(this.#bytes, false);
  }

  async bytes() {
    return this.#bytes.slice();
  }

  async arrayBuffer() {
    return this.#bytes.slice().buffer;
  }

  stream() {
    return streamOf(this.#bytes.slice());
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
