// Node's `Writable`.

import { callable } from "../support/callable.js";
import { codedError } from "../support/coded-error.js";
import { encodingNamed } from "../support/encodings.js";
import { markMissing } from "../support/missing.js";
import { construct, destroy, expose, nextTick, notImplemented } from "./state.js";
import { Stream } from "./stream.js";
import { destroyedError, failQueued, finishIfDone, flush, WritableState, write } from "./writing.js";

/** @typedef {import("./state.js").Callback} Callback */

export const WRITABLE_HOOKS = ["write", "writev", "final"];

/** Goes on with what has waited for `_construct`. @param {any} stream */
export function startWriting(stream) {
  flush(stream);
  finishIfDone(stream, false);
}

/** @param {any} stream @param {any} [options] */
function setUp(stream, options) {
  stream._writableState = new WritableState(options ?? {});
  construct(stream, options ?? {}, WRITABLE_HOOKS, () => startWriting(stream));
}

class WritableClass extends Stream {
  /** @param {any} [options] */
  constructor(options) {
    super();
    setUp(this, options);
  }

  /** A duplex stream is one too, though it inherits from `Readable`. @param {any} value */
  static [Symbol.hasInstance](value) {
    if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
    return this.prototype === WritableClass.prototype && value?._writableState instanceof WritableState;
  }

  get writable() {
    const state = this._writableState;
    return Boolean(state?.writable) && !state.destroyed && !state.errored && !state.ending;
  }

  set writable(value) {
    if (this._writableState) this._writableState.writable = Boolean(value);
  }

  get writableNeedDrain() {
    const state = this._writableState;
    return state.needDrain && !state.destroyed && !state.ending;
  }

  get writableAborted() {
    const state = this._writableState;
    return state.writable && Boolean(state.destroyed || state.errored) && !state.finished;
  }

  /** @param {unknown} chunk @param {string} encoding @param {Callback} callback */
  _write(chunk, encoding, callback) {
    if (!this._writev) throw notImplemented("_write");
    this._writev([{ chunk, encoding }], callback);
  }

  /** @param {unknown} error @param {Callback} callback */
  _destroy(error, callback) {
    callback(error);
  }

  /** @param {unknown} [error] @param {Callback} [callback] */
  destroy(error, callback) {
    const state = this._writableState;
    if (!state.destroyed) nextTick(() => failQueued(state));
    destroy(this, error, callback);
    return this;
  }

  /** @param {unknown} chunk @param {any} [encoding] @param {Callback} [callback] */
  write(chunk, encoding, callback) {
    if (typeof encoding === "function") return write(this, chunk, undefined, encoding) === true;
    return write(this, chunk, encoding, typeof callback === "function" ? callback : undefined) === true;
  }

  /** @param {any[]} values A last chunk, its encoding and a callback, each optional. */
  end(...values) {
    const state = this._writableState;
    const callback = values.find((value) => typeof value === "function");
    const [chunk, encoding] = values.map((value) => (value === callback ? undefined : value));
    const written = chunk === undefined || chunk === null || write(this, chunk, encoding);
    let error = written instanceof Error ? written : undefined;
    state.corked = 0;
    flush(this);
    if (!error && !state.errored && !state.ending && !state.destroyed) {
      state.ending = true;
      finishIfDone(this, true);
      state.ended = true;
    } else if (state.finished) {
      error ??= codedError(Error, "ERR_STREAM_ALREADY_FINISHED", "Cannot call end after a stream was finished");
    } else {
      error ??= state.errored ?? (state.destroyed ? destroyedError("end") : undefined);
    }
    if (callback && error) nextTick(() => callback(error));
    else if (callback) state.onFinished.push(callback);
    return this;
  }

  cork() {
    this._writableState.corked++;
  }

  uncork() {
    if (this._writableState.corked > 0) this._writableState.corked--;
    flush(this);
  }

  /** @param {string} encoding */
  setDefaultEncoding(encoding) {
    encodingNamed(encoding);
    this._writableState.defaultEncoding = encoding.toLowerCase();
    return this;
  }
}

expose(WritableClass.prototype, "_writableState", {
  closed: "closed",
  destroyed: "destroyed",
  errored: "errored",
  writableCorked: "corked",
  writableEnded: "ending",
  writableFinished: "finished",
  writableHighWaterMark: "highWaterMark",
  writableLength: "length",
  writableObjectMode: "objectMode",
});
markMissing("Writable", WritableClass, "fromWeb toWeb");

export const Writable = callable(WritableClass, setUp);
