// Makes a codec from the options of `node:zlib`.

import { unsupported } from "../core/errors.js";
import { isBinary, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { refuseOptions } from "../support/missing.js";
import { BrotliCodec } from "./brotli-codec.js";
import { constants } from "./constants.js";
import { Z_FINISH, Z_NO_FLUSH, ZlibCodec } from "./zlib-codec.js";

/** A larger `chunkSize` would only take memory. */
const MAX_CHUNK_BYTES = 1 << 20;

/**
 * @typedef {object} Engine
 * @property {ZlibCodec | BrotliCodec} codec
 * @property {number} flush For each write.
 * @property {number} finishFlush For the end of the input.
 * @property {boolean} canFlush Whether it can give the output so far, when that is asked for.
 */

/** @param {any} options @param {string} name @param {number} least @param {number} most */
export function numberOption(options, name, least, most) {
  const value = options?.[name];
  if (value === undefined || Number.isNaN(value)) return undefined;
  if (typeof value !== "number") {
    throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", `the option ${name} must be a number`);
  }
  if (value >= least && value <= most) return Math.trunc(value);
  throw codedError(RangeError, "ERR_OUT_OF_RANGE", `the option ${name} is from ${least} to ${most}, unlike ${value}`);
}

/** @param {unknown} dictionary */
function dictionaryOf(dictionary) {
  if (dictionary === undefined) return undefined;
  if (isBinary(dictionary)) return viewOf(dictionary).slice();
  throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the option dictionary must be bytes");
}

/** @param {import("./zlib-codec.js").Format} format @param {boolean} compresses */
const zlibEngine = (format, compresses) => (/** @type {any} */ options) => {
  refuseOptions("node:zlib", options, ["rejectGarbageAfterEnd"]);
  // 0 has a decompressor take the size from the header.
  const followsHeader = !compresses && format !== "deflate-raw" && options?.windowBits === 0;
  const leastBits = compresses && format === "gzip" ? 9 : 8;
  const chunkSize = numberOption(options, "chunkSize", constants.Z_MIN_CHUNK, Infinity);
  const codec = new ZlibCodec(format, compresses, {
    chunkSize: chunkSize && Math.min(chunkSize, MAX_CHUNK_BYTES),
    dictionary: dictionaryOf(options?.dictionary),
    joinsMembers: true,
    level: numberOption(options, "level", constants.Z_MIN_LEVEL, constants.Z_MAX_LEVEL),
    memLevel: numberOption(options, "memLevel", constants.Z_MIN_MEMLEVEL, constants.Z_MAX_MEMLEVEL),
    strategy: numberOption(options, "strategy", constants.Z_DEFAULT_STRATEGY, constants.Z_FIXED),
    windowBits: followsHeader ? 0 : numberOption(options, "windowBits", leastBits, constants.Z_MAX_WINDOWBITS),
  });
  const flush = numberOption(options, "flush", Z_NO_FLUSH, constants.Z_BLOCK) ?? Z_NO_FLUSH;
  const finishFlush = numberOption(options, "finishFlush", Z_NO_FLUSH, constants.Z_BLOCK) ?? Z_FINISH;
  return { codec, flush, finishFlush, canFlush: true };
};

/** The mode and the size are hints, which the host does without. @param {Record<number, unknown>} parameters */
function brotliQuality(parameters) {
  const { BROTLI_PARAM_MODE, BROTLI_PARAM_QUALITY, BROTLI_PARAM_SIZE_HINT } = constants;
  const names = Object.keys(constants).filter((name) => name.startsWith("BROTLI_PARAM_"));
  for (const [key, value] of Object.entries(parameters)) {
    const name = names.find((each) => `${constants[each]}` === key);
    if (!name) throw codedError(RangeError, "ERR_BROTLI_INVALID_PARAM", `${key} is not a valid Brotli parameter`);
    const isDefaultWindow = name === "BROTLI_PARAM_LGWIN" && value === constants.BROTLI_DEFAULT_WINDOW;
    const isKnown = [BROTLI_PARAM_MODE, BROTLI_PARAM_QUALITY, BROTLI_PARAM_SIZE_HINT].includes(constants[name]);
    if (!isKnown && !isDefaultWindow) throw unsupported(`the parameter ${name} of node:zlib`);
  }
  const quality = numberOption({ quality: parameters[BROTLI_PARAM_QUALITY] }, "quality", 0, Infinity);
  return Math.min(quality ?? constants.BROTLI_DEFAULT_QUALITY, constants.BROTLI_MAX_QUALITY);
}

/** @param {boolean} compresses */
const brotliEngine = (compresses) => (/** @type {any} */ options) => {
  refuseOptions("Brotli", options, compresses ? ["dictionary", "flush"] : ["dictionary", "params"]);
  const codec = new BrotliCodec(compresses, brotliQuality(options?.params ?? {}));
  return { codec, flush: Z_NO_FLUSH, finishFlush: Z_FINISH, canFlush: false };
};

/** By the names of Node's classes. @type {Record<string, (options: unknown) => Engine>} */
export const ENGINES = {
  BrotliCompress: brotliEngine(true),
  BrotliDecompress: brotliEngine(false),
  Deflate: zlibEngine("deflate", true),
  DeflateRaw: zlibEngine("deflate-raw", true),
  Gunzip: zlibEngine("gzip", false),
  Gzip: zlibEngine("gzip", true),
  Inflate: zlibEngine("deflate", false),
  InflateRaw: zlibEngine("deflate-raw", false),
  Unzip: zlibEngine("gzip-or-deflate", false),
};
