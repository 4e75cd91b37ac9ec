// The stream classes of `node:zlib`.

import { unsupported } from "../core/errors.js";
import { asBuffer, Buffer } from "../support/buffer.js";
import { viewOf } from "../support/bytes.js";
import { callable } from "../support/callable.js";
import { markMissing } from "../support/missing.js";
import { process } from "../support/process.js";
import { nodeStreams } from "../support/readable-stream.js";
import { constants } from "./constants.js";
import { ENGINES } from "./engines.js";

/** @typedef {(error?: unknown) => void} Callback */

// Not private fields, since older packages call these classes on instances of their own.
const ENGINE = /** @type {any} */ (Symbol("engine"));
/** Goes on with the output of a write, once the reader wants more. */
const RESUME = /** @type {any} */ (Symbol("resume"));

/** A flush is an empty write, so that it waits its turn. @type {WeakMap<object, number>} */
const flushes = new WeakMap();

/**
 * Pushes no more than the reader asks for, since a small input may expand without bound.
 * @param {any} stream @param {Iterator<Uint8Array>} output @param {Callback} callback
 */
function pushAll(stream, output, callback) {
  while (!stream.destroyed) {
    let next;
    try {
      next = output.next();
    } catch (error) {
      return callback(error);
    }
    if (next.done) break;
    if (!stream.push(asBuffer(next.value))) {
      stream[RESUME] = () => pushAll(stream, output, callback);
      return;
    }
  }
  if (stream[ENGINE].codec.hasLeftInput) stream.push(null);
  callback();
}

/** @param {any} stream @param {Uint8Array} input @param {number} flush @param {Callback} callback */
function convert(stream, input, flush, callback) {
  // As in Node, no output comes within the call of `write`.
  process.nextTick(pushAll, stream, stream[ENGINE].codec.process(input, flush), callback);
}

function defineBase() {
  /** @type {new (options: object) => any} */
  const Transform = nodeStreams().Transform;

  class ZlibBase extends Transform {
    get bytesWritten() {
      return this[ENGINE].codec.bytesRead;
    }

    /** @param {Uint8Array} chunk @param {string} _ @param {Callback} callback */
    _transform(chunk, _, callback) {
      convert(this, viewOf(chunk), flushes.get(chunk) ?? this[ENGINE].flush, callback);
    }

    /** @param {Callback} callback */
    _flush(callback) {
      convert(this, new Uint8Array(), this[ENGINE].finishFlush, callback);
    }

    /** @param {number} size */
    _read(size) {
      const resume = this[RESUME];
      this[RESUME] = undefined;
      if (resume) process.nextTick(resume);
      else super._read(size);
    }

    /** @param {number | Callback} [kind] @param {Callback} [callback] @returns {void} */
    flush(kind = constants.Z_FULL_FLUSH, callback) {
      if (typeof kind === "function") return this.flush(undefined, kind);
      if (!this[ENGINE].canFlush) throw unsupported("flushing a Brotli stream before its end");
      if (this.writableEnded) return void (callback && nodeStreams().finished(this, { readable: false }, callback));
      const marker = Buffer.alloc(0);
      flushes.set(marker, kind);
      this.write(marker, callback);
    }

    reset() {
      this[ENGINE].codec.reset();
    }

    /** @param {Callback} [callback] */
    close(callback) {
      if (callback) nodeStreams().finished(this, callback);
      this.destroy();
    }
  }

  markMissing("node:zlib.Zlib", ZlibBase.prototype, "params");
  return ZlibBase;
}

/** @param {any} options */
const streamOptions = (options) => ({ ...options, flush: undefined, encoding: null, objectMode: false });

/** @param {ReturnType<typeof defineBase>} Base @param {string} name */
function defineClass(Base, name) {
  class Codec extends Base {
    /** @param {unknown} [options] */
    constructor(options) {
      super(streamOptions(options));
      this[ENGINE] = ENGINES[name](options);
    }
  }
  return callable(Object.defineProperty(Codec, "name", { value: name }), (stream, options) => {
    nodeStreams().Transform.call(stream, streamOptions(options));
    stream[ENGINE] = ENGINES[name](options);
  });
}

/** @type {Record<string, new (options?: unknown) => any> | undefined} */
let classes;

/** They are defined at their first use, which loads `node:stream`. */
export function transforms() {
  if (classes) return classes;
  const Base = defineBase();
  return (classes = Object.fromEntries(Object.keys(ENGINES).map((name) => [name, defineClass(Base, name)])));
}
