// Node's `Buffer`.

import { CUSTOM_INSPECT, showBytes } from "../core/inspect.js";
import { wholeUtf8 } from "../web/splitting.js";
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

/**
 * A plain view, which is quicker to make than a buffer.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @param {number} end
 */
function rangeOf(bytes, start, end) {
  const from = start > 0 ? (start < bytes.length ? start | 0 : bytes.length) : 0;
  const to = end > from ? (end < bytes.length ? end | 0 : bytes.length) : from;
  return new Uint8Array(bytes.buffer, bytes.byteOffset + from, to - from);
}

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
    return encodingNamed(encoding).toText(rangeOf(this, start, end));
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
    const whole = encoding === encodingNamed("utf8") ? bytes.subarray(0, wholeUtf8(bytes)) : bytes;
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

/** @param {number} offset @returns {never} */
function outOfRange(offset) {
  throw codedError(RangeError, "ERR_OUT_OF_RANGE", `the offset ${offset} is out of range`);
}

// Wire protocols read these for every field, so they do without a `DataView`.
defineHidden(Buffer.prototype, {
  /** @this {Buffer} */
  readInt16BE(offset = 0) {
    const high = this[offset];
    const low = this[offset + 1];
    return high === undefined || low === undefined ? outOfRange(offset) : ((high << 24) >> 16) | low;
  },
  /** @this {Buffer} */
  readInt32BE(offset = 0) {
    const high = this[offset];
    const low = this[offset + 3];
    if (high === undefined || low === undefined) outOfRange(offset);
    return (high << 24) | (this[offset + 1] << 16) | (this[offset + 2] << 8) | low;
  },
  /** @this {any} */
  readUInt32BE(offset = 0) {
    return this.readInt32BE(offset) >>> 0;
  },
});

/**
 * Adds a pair such as `readUIntBE` and `writeUIntBE`, which take a width of 1 to 6 bytes.
 * @param {string} type @param {"BE" | "LE"} order
 */
function addVariableAccess(type, order) {
  const isSigned = type === "Int";
  /** Those of the number, the highest first. @param {Uint8Array} bytes @param {number} offset @param {number} width */
  function positions(bytes, offset, width) {
    if (!(Number.isInteger(offset) && offset >= 0 && width >= 1 && width <= 6 && offset + width <= bytes.length)) {
      throw codedError(RangeError, "ERR_OUT_OF_RANGE", `${width} bytes at ${offset} are out of range`);
    }
    return Array.from({ length: width }, (_, index) => offset + (order === "BE" ? index : width - 1 - index));
  }
  defineHidden(Buffer.prototype, {
    /** @this {Buffer} @param {number} offset @param {number} width */
    [`read${type}${order}`](offset, width) {
      const value = positions(this, offset, width).reduce((sum, at) => sum * 256 + this[at], 0);
      return isSigned && value >= 256 ** width / 2 ? value - 256 ** width : value;
    },
    /** @this {Buffer} @param {number} value @param {number} offset @param {number} width */
    [`write${type}${order}`](value, offset, width) {
      const lowest = isSigned ? -(256 ** width) / 2 : 0;
      if (value < lowest || value >= lowest + 256 ** width) {
        throw codedError(RangeError, "ERR_OUT_OF_RANGE", `${value} is out of range for ${width} bytes`);
      }
      for (const [index, at] of positions(this, offset, width).entries()) {
        this[at] = Math.floor(Math.trunc(value) / 256 ** (width - 1 - index));
      }
      return offset + width;
    },
  });
}

for (const type of ["Int", "UInt", "Uint"]) {
  addVariableAccess(type, "BE");
  addVariableAccess(type, "LE");
}

// Node does not document these, but database drivers use them.
for (const name of ["ascii", "base64", "base64url", "hex", "latin1", "ucs2", "utf8"]) {
  const { toText } = encodingNamed(name);
  defineHidden(Buffer.prototype, {
    /** @this {Buffer} */
    [`${name}Slice`](start = 0, end = this.length) {
      return toText(rangeOf(this, start, end));
    },
    /** @this {Buffer} @param {string} text @param {number} [offset] @param {number} [length] */
    [`${name}Write`](text, offset, length) {
      return this.write(text, offset, length, name);
    },
  });
}

// These are enumerable in Node, and packages such as `safer-buffer` and `mysql2` loop over them.
for (const name of Object.getOwnPropertyNames(Buffer.prototype)) {
  Object.defineProperty(Buffer.prototype, name, { enumerable: name !== "constructor" });
}
for (const name of ["alloc", "allocUnsafe", "byteLength", "compare", "concat", "from", "isBuffer"]) {
  Object.defineProperty(Buffer, name, { enumerable: true });
}

markMissing("Buffer", Buffer.prototype, "swap16 swap32 swap64");
