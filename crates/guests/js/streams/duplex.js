// Node's `Duplex`, `Transform` and `PassThrough`.

import { callable } from "../support/callable.js";
import { markMissing } from "../support/missing.js";
import { Readable } from "./readable.js";
import { ReadableState, readAhead } from "./reading.js";
import { construct, notImplemented } from "./state.js";
import { Stream } from "./stream.js";
import { startWriting, Writable, WRITABLE_HOOKS } from "./writable.js";
import { WritableState } from "./writing.js";

/** @typedef {import("./state.js").Callback} Callback */

/** The callback of a write that waits until its output has been read. */
const HELD = Symbol("held");

/** @param {any} stream @param {any} [given] */
function setUpDuplex(stream, given) {
  const options = given ?? {};
  const reading = (stream._readableState = new ReadableState(options));
  const writing = (stream._writableState = new WritableState(options));
  stream.allowHalfOpen = options.allowHalfOpen !== false;
  if (options.readable === false) Object.assign(reading, { readable: false, ended: true, endEmitted: true });
  if (options.writable === false)
    Object.assign(writing, { writable: false, ending: true, ended: true, finished: true });
  construct(stream, options, ["read", ...WRITABLE_HOOKS], () => {
    if (reading.needReadable) readAhead(stream);
    startWriting(stream);
  });
}

class DuplexClass extends Stream {
  /** @param {any} [options] */
  constructor(options) {
    super();
    setUpDuplex(this, options);
  }
}

// It has the methods of both sides, but must not run the constructor of either.
Object.setPrototypeOf(DuplexClass.prototype, Readable.prototype);
Object.defineProperties(DuplexClass.prototype, Object.getOwnPropertyDescriptors(Writable.prototype));
markMissing("Duplex", DuplexClass, "from fromWeb toWeb");

export const Duplex = callable(DuplexClass, setUpDuplex);

/** @param {any} stream @param {Callback} [callback] */
function endOutput(stream, callback) {
  const end = (/** @type {unknown} */ error, /** @type {unknown} */ last) => {
    if (error) return callback ? callback(error) : stream.destroy(error);
    if (last !== undefined && last !== null) stream.push(last);
    stream.push(null);
    callback?.();
  };
  if (typeof stream._flush === "function" && !stream.destroyed) stream._flush(end);
  else end(null, null);
}

/** @param {any} stream @param {any} [options] */
function setUpTransform(stream, options) {
  stream._readableState.sync = false;
  if (typeof options?.transform === "function") stream._transform = options.transform;
  if (typeof options?.flush === "function") stream._flush = options.flush;
  // A `_final` of the user's own has replaced the one that flushes.
  stream.on("prefinish", () => stream._final !== Transform.prototype._final && endOutput(stream));
}

/** @param {any} stream @param {any} [options] */
function setUpWholeTransform(stream, options) {
  setUpDuplex(stream, options);
  setUpTransform(stream, options);
}

export const Transform = callable(
  class Transform extends Duplex {
    /** @param {any} [options] */
    constructor(options) {
      super(options);
      setUpTransform(this, options);
    }

    /** @param {any[]} _values */
    _transform(..._values) {
      throw notImplemented("_transform");
    }

    /** @this {any} @param {unknown} chunk @param {string} encoding @param {Callback} callback */
    _write(chunk, encoding, callback) {
      const reading = this._readableState;
      const before = reading.length;
      this._transform(chunk, encoding, (/** @type {unknown} */ error, /** @type {unknown} */ output) => {
        if (error) return callback(error);
        if (output !== undefined && output !== null) this.push(output);
        const isFull = reading.length !== before && reading.length >= reading.highWaterMark;
        if (isFull && !this._writableState.ended && !reading.ended) this[HELD] = callback;
        else callback();
      });
    }

    /** @this {any} */
    _read() {
      const callback = this[HELD];
      this[HELD] = undefined;
      callback?.();
    }

    /** @param {Callback} callback */
    _final(callback) {
      endOutput(this, callback);
    }
  },
  setUpWholeTransform,
);

export const PassThrough = callable(
  class PassThrough extends Transform {
    /** @param {unknown} chunk @param {string} _encoding @param {Function} callback */
    _transform(chunk, _encoding, callback) {
      callback(null, chunk);
    }
  },
  setUpWholeTransform,
);
