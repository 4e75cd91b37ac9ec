import { constants } from "../compression/constants.js";
import { ENGINES, numberOption } from "../compression/engines.js";
import { transforms } from "../compression/transforms.js";
import { STATUSES } from "../compression/zlib-codec.js";
import { zlib } from "../core/abi.js";
import { asBuffer } from "../support/buffer.js";
import { concatenate, encodeUtf8, isBinary, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { defineHidden, defineLazy, guarded } from "../support/missing.js";
import { timers } from "../web/timers.js";

/** @param {unknown} data */
function bytesOf(data) {
  if (typeof data === "string") return encodeUtf8(data);
  if (isBinary(data)) return viewOf(data);
  throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the data must be a string or bytes");
}

/**
 * Checks the arguments, and gives a function that converts all of `data`.
 * @param {string} name @param {unknown} data @param {any} options
 */
function conversion(name, data, options) {
  const input = bytesOf(data);
  const { codec, finishFlush } = ENGINES[name](options);
  const limit = numberOption(options, "maxOutputLength", 1, Number.MAX_SAFE_INTEGER) ?? Infinity;
  return () => {
    const chunks = [];
    let length = 0;
    for (const chunk of codec.process(input, finishFlush)) {
      length += chunk.length;
      if (length > limit) {
        throw codedError(RangeError, "ERR_BUFFER_TOO_LARGE", `Cannot create a Buffer larger than ${limit} bytes`);
      }
      chunks.push(chunk);
    }
    const buffer = asBuffer(chunks.length === 1 ? chunks[0] : concatenate(chunks));
    return options?.info ? { buffer, engine: { bytesWritten: codec.bytesRead } } : buffer;
  };
}

/** @param {string} name @param {unknown} data @param {any} options @param {any} callback */
function convertLater(name, data, options, callback) {
  if (typeof callback !== "function") {
    throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the last argument must be a callback");
  }
  const convert = conversion(name, data, options);
  timers.setImmediate(() => {
    let result;
    try {
      result = convert();
    } catch (error) {
      return callback(error);
    }
    callback(null, result);
  });
}

/** Such as `gzip`, `gzipSync` and `createGzip`. @param {string} name @returns {Record<string, Function>} */
function formsOf(name) {
  const verb = name[0].toLowerCase() + name.slice(1);
  return {
    /** @param {unknown} data @param {unknown} options @param {unknown} callback */
    [verb](data, options, callback) {
      if (typeof options === "function") convertLater(name, data, undefined, options);
      else convertLater(name, data, options, callback);
    },
    /** @param {unknown} data @param {unknown} options */
    [`${verb}Sync`]: (data, options) => conversion(name, data, options)(),
    /** @param {unknown} options */
    [`create${name}`]: (options) => new (transforms()[name])(options),
  };
}

/** @param {unknown} data @param {number} value The checksum of what came before. */
const crc32 = (data, value = 0) => zlib.crc32(bytesOf(data), numberOption({ value }, "value", 0, 2 ** 32 - 1) ?? 0);

const names = Object.keys(ENGINES);
const codes = { ...STATUSES, ...Object.fromEntries(Object.entries(STATUSES).map(([name, code]) => [code, name])) };
const members = Object.assign({ codes, constants, crc32 }, ...names.map(formsOf));

// Older packages read the constants from the module itself.
defineHidden(members, Object.fromEntries(Object.entries(constants).filter(([name]) => !name.startsWith("BROTLI"))));
defineLazy(members, Object.fromEntries(names.map((name) => [name, () => transforms()[name]])));

export default guarded("node:zlib", members);
