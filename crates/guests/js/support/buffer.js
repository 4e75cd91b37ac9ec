// Node's `Buffer`.

import { CUSTOM_INSPECT, showBytes } from "../core/inspect.js";
import { wholeLength } from "../web/encoding.js";
import { concatenate, viewOf } from "./bytes.js";
import { codedError } from "./coded-error.js";
import { encodingNamed, isEncoding, toBytes } from "./encodings.js";
import { defineHidden, markMissing } from "./missing.js";

const MAX_SHOWN_BYTES = 50;

/** Without its static members, whose signatures `Buffer` does not keep. @type {new (...source: any[]) => Uint8Array} */
const Bytes = Uint8Array;

/**
 * A buffer over the same memory.
 * @param {Uint8Array} bytes
 */
export const asBuffer = (bytes) => new Buffer(bytes.buffer, bytes.byteOffset, bytes.length);

/** @param {unknown} value @param {unknown} encoding */
const patternOf = (value, encoding) => (typeof value === "number" ? Uint8Array.of(value) : toBytes(value, encoding));

export class Buffer extends Bytes {
  /** @param {any} source @param {any} [encodingOrOffset] @param {number} [length] */
  constructor(source, encodingOrOffset, length) {
    super(typeof source === "string" ? toBytes(source, encodingOrOffset) : source, encodingOrOffset, length);
  }

  /** @param {any} source @param {any} [encodingOrOffset] @param {number} [length] */
  static from(source, encodingOrOffset, length) {
    if (source?.type === "Buffer" && Array.isArray(source.data)) return new Buffer(source.data);
    if (source?.length === undefined && !(source instanceof ArrayBuffer)) {
      throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "Buffer.from needs a string, an array or binary data");
    }
    return new Buffer(source, encodingOrOffset, length);
  }

  /** @param {number} size @param {unknown} [filling] @param {string} [encoding] */
  static alloc(size, filling, encoding) {
    return filling === undefined ? new Buffer(size) : new Buffer(size).fill(filling, 0, size, encoding);
  }

  /** @param {number} size */
  static allocUnsafe(size) {
    return new Buffer(size);
  }

  /** @param {Uint8Array[]} chunks @param {number} [length] */
  static concat(chunks, length) {
    const joined = concatenate(chunks.map(viewOf));
    return new Buffer(length === undefined ? joined.buffer : joined.buffer.transfer(length));
  }

  /** @param {unknown} data @param {string} [encoding] */
  static byteLength(data, encoding) {
    return toBytes(data, encoding).length;
  }

  /** @param {Uint8Array} left @param {Uint8Array} right */
  static compare(left, right) {
    for (let index = 0; index < Math.min(left.length, right.length); index++) {
      if (left[index] !== right[index]) return Math.sign(left[index] - right[index]);
    }
    return Math.sign(left.length - right.length);
  }

  /** @param {unknown} value */
  static isBuffer(value) {
    return value instanceof Buffer;
  }

  static isEncoding = isEncoding;
  static allocUnsafeSlow = this.allocUnsafe;

  /** @param {string} [encoding] */
  toString(encoding, start = 0, end = this.length) {
    return encodingNamed(encoding).toText(viewOf(this).subarray(Math.max(start, 0), Math.max(end, 0)));
  }

  toJSON() {
    return { type: "Buffer", data: Array.from(this) };
  }

  [CUSTOM_INSPECT]() {
    return `<Buffer ${showBytes(this, MAX_SHOWN_BYTES)}>`;
  }

  /** @param {number} [start] @param {number} [end] @returns {any} */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @param {Uint8Array} other */
  equals(other) {
    return this.compare(other) === 0;
  }

  /** @param {Uint8Array} other @param {number[]} bounds The start and end in `other`, then those in this buffer. */
  compare(other, ...bounds) {
    return Buffer.compare(this.subarray(bounds[2], bounds[3]), other.subarray(bounds[0], bounds[1]));
  }

  /** @param {Uint8Array} target */
  copy(target, offset = 0, start = 0, end = this.length) {
    const copied = this.subarray(start, end).subarray(0, Math.max(target.length - offset, 0));
    if (copied.length > 0) target.set(copied, offset);
    return copied.length;
  }

  /** @param {string} text @param {any[]} rest An offset, a length and an encoding, each optional. */
  write(text, ...rest) {
    const encoding = encodingNamed(typeof rest.at(-1) === "string" ? rest.pop() : undefined);
    const [offset = 0, length = Infinity] = rest;
    const bytes = encoding.toBytes(text).subarray(0, Math.min(length, this.length - offset));
    const whole = encoding === encodingNamed("utf8") ? bytes.subarray(0, wholeLength(bytes)) : bytes;
    this.set(whole, offset);
    return whole.length;
  }

  /** @param {unknown} value @param {any[]} rest A start, an end and an encoding, each optional. */
  fill(value, ...rest) {
    const pattern = patternOf(value, typeof rest.at(-1) === "string" ? rest.pop() : undefined);
    const [start = 0, end = this.length] = rest;
    if (pattern.length <= 1) return super.fill(pattern[0], start, end);
    for (let index = start; index < end; index++) this[index] = pattern[(index - start) % pattern.length];
    return this;
  }

  /** @param {1 | -1} direction @param {unknown} value @param {any[]} rest An offset and an encoding, each optional. */
  #search(direction, value, rest) {
    const pattern = patternOf(value, typeof rest.at(-1) === "string" ? rest.pop() : undefined);
    const last = this.length - pattern.length;
    const offset = rest[0] < 0 ? this.length + rest[0] : (rest[0] ?? (direction > 0 ? 0 : last));
    for (
      let at = direction > 0 ? Math.max(offset, 0) : Math.min(offset, last);
      at >= 0 && at <= last;
      at += direction
    ) {
      let matched = 0;
      while (matched < pattern.length && this[at + matched] === pattern[matched]) matched++;
      if (matched === pattern.length) return at;
    }
    return -1;
  }

  /** @param {unknown} value @param {any[]} rest */
  indexOf(value, ...rest) {
    return this.#search(1, value, rest);
  }

  /** @param {unknown} value @param {any[]} rest */
  lastIndexOf(value, ...rest) {
    return this.#search(-1, value, rest);
  }

  /** @param {unknown} value @param {any[]} rest */
  includes(value, ...rest) {
    return this.#search(1, value, rest) >= 0;
  }
}

/**
 * Adds a pair such as `readUInt16BE` and `writeUInt16BE`.
 * @param {string} name @param {string} type As `DataView` calls it. @param {boolean} isLittleEndian
 */
function addNumberAccess(name, type, isLittleEndian) {
  const bits = Number(type.replace(/\D+/, ""));
  const lowest = type.includes("Uint") ? 0 : -(2 ** (bits - 1));
  /** @param {Uint8Array} bytes @returns {any} */
  const dataView = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  defineHidden(Buffer.prototype, {
    /** @this {Buffer} */
    [`read${name}`](offset = 0) {
      return dataView(this)[`get${type}`](offset, isLittleEndian);
    },
    /** @this {Buffer} @param {number | bigint} value */
    [`write${name}`](value, offset = 0) {
      if (!type.startsWith("Float") && (value < lowest || value >= lowest + 2 ** bits)) {
        throw codedError(RangeError, "ERR_OUT_OF_RANGE", `${value} is out of range for ${name}`);
      }
      dataView(this)[`set${type}`](offset, value, isLittleEndian);
      return offset + bits / 8;
    },
  });
}

for (const type of "Int8 Uint8 Int16 Uint16 Int32 Uint32 BigInt64 BigUint64 Float32 Float64".split(" ")) {
  for (const name of new Set([{ Float32: "Float", Float64: "Double" }[type] ?? type.replace("Uint", "UInt"), type])) {
    if (/^Float\d/.test(name)) continue;
    for (const order of type.endsWith("8") ? [""] : ["BE", "LE"]) addNumberAccess(name + order, type, order === "LE");
  }
}

markMissing("Buffer", Buffer.prototype, "readIntBE readIntLE readUIntBE readUIntLE swap16 swap32 swap64");
markMissing("Buffer", Buffer.prototype, "writeIntBE writeIntLE writeUIntBE writeUIntLE");
