import { BrotliCodec } from "../compression/brotli-codec.js";
import { Z_FINISH, Z_NO_FLUSH, ZlibCodec } from "../compression/zlib-codec.js";
import { encodeUtf8, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { defineInterface } from "./interfaces.js";
import { TransformStream } from "./streams.js";

/** As in Node, a small input can be written and closed before anything reads. */
const OUTPUT_QUEUE = { highWaterMark: 64 << 10, size: (/** @type {Uint8Array} */ chunk) => chunk.length };

/** @param {string} format @param {boolean} compresses */
function codecFor(format, compresses) {
  if (format === "brotli") return new BrotliCodec(compresses);
  if (format === "gzip" || format === "deflate" || format === "deflate-raw") return new ZlibCodec(format, compresses);
  const message = `the format must be "gzip", "deflate", "deflate-raw" or "brotli", unlike "${format}"`;
  throw codedError(TypeError, "ERR_INVALID_ARG_VALUE", message);
}

/** @param {ZlibCodec | BrotliCodec} codec */
function transformWith(codec) {
  /** @param {Uint8Array} input @param {number} flush @param {any} controller */
  function pass(input, flush, controller) {
    try {
      for (const chunk of codec.process(input, flush)) controller.enqueue(chunk);
    } catch (/** @type {any} */ error) {
      throw error?.errno === undefined ? error : codedError(TypeError, error.code, error.message);
    }
    if (codec.hasLeftInput) {
      throw codedError(TypeError, "ERR_TRAILING_JUNK_AFTER_STREAM_END", "more data follows the compressed stream");
    }
  }
  const bytesOf = (/** @type {unknown} */ chunk) => (typeof chunk === "string" ? encodeUtf8(chunk) : viewOf(chunk));
  return new TransformStream(
    {
      transform: (chunk, controller) => pass(bytesOf(chunk), Z_NO_FLUSH, controller),
      flush: (controller) => pass(new Uint8Array(), Z_FINISH, controller),
    },
    undefined,
    OUTPUT_QUEUE,
  );
}

export class CompressionStream {
  #stream;

  /** @param {string} format */
  constructor(format) {
    this.#stream = transformWith(codecFor(`${format}`, true));
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

export class DecompressionStream {
  #stream;

  /** @param {string} format */
  constructor(format) {
    this.#stream = transformWith(codecFor(`${format}`, false));
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

defineInterface(CompressionStream, ({ readable, writable }) => ({ readable, writable }));
defineInterface(DecompressionStream, ({ readable, writable }) => ({ readable, writable }));
