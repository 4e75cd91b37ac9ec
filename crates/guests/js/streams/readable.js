// Node's `Readable`.

import { callable } from "../support/callable.js";
import { abortError } from "../support/coded-error.js";
import { markMissing } from "../support/missing.js";
import { StringDecoder } from "../support/string-decoder.js";
import { ReadableStream } from "../web/streams.js";
import { chunksOf, feed } from "./iteration.js";
import { Pipe } from "./pipe.js";
import { add, announceSoon, flow, read, ReadableState, readAhead } from "./reading.js";
import { construct, destroy, expose, nextTick, notImplemented } from "./state.js";
import { Stream } from "./stream.js";

/** @param {any} stream @param {any} [options] */
function setUp(stream, options) {
  const state = (stream._readableState = new ReadableState(options ?? {}));
  construct(stream, options ?? {}, ["read"], () => state.needReadable && readAhead(stream));
}

/**
 * A listener of `data` starts the flow, and one of `readable` takes it over.
 * @param {any} stream
 * @param {unknown} event
 */
function noteListener(stream, event) {
  const state = stream._readableState;
  if (event === "data" && state.flowing !== false) {
    stream.resume();
  } else if (event === "readable" && !state.endEmitted && !state.readableListening) {
    Object.assign(state, { readableListening: true, needReadable: true, flowing: false, emittedReadable: false });
    if (state.length > 0) announceSoon(stream);
    else if (!state.reading) nextTick(() => stream.read(0));
  }
}

/** @param {any} stream */
function noteRemoval(stream) {
  const state = stream._readableState;
  state.readableListening = stream.listenerCount("readable") > 0;
  if (state.resumeScheduled && !state.isPausedByUser) state.flowing = true;
  else if (stream.listenerCount("data") > 0) stream.resume();
  else if (!state.readableListening) state.flowing = null;
}

class ReadableClass extends Stream {
  /** @param {any} [options] */
  constructor(options) {
    super();
    setUp(this, options);
  }

  /** @param {any} chunks @param {object} [options] @returns {any} */
  static from(chunks, options) {
    return new Readable({ objectMode: true, highWaterMark: 1, ...options, ...feed(chunks) });
  }

  /** @param {ReadableStream} stream @param {object} [options] */
  static fromWeb(stream, options) {
    return Readable.from(stream, { objectMode: false, highWaterMark: undefined, ...options });
  }

  /** @param {AsyncIterable<unknown>} stream */
  static toWeb(stream) {
    return ReadableStream.from(stream);
  }

  get readable() {
    const state = this._readableState;
    return Boolean(state?.readable) && !state.destroyed && !state.errorEmitted && !state.endEmitted;
  }

  set readable(value) {
    if (this._readableState) this._readableState.readable = Boolean(value);
  }

  get readableAborted() {
    const state = this._readableState;
    return state.readable && Boolean(state.destroyed || state.errored) && !state.endEmitted;
  }

  _read() {
    throw notImplemented("_read");
  }

  /** @param {unknown} error @param {import("./state.js").Callback} callback */
  _destroy(error, callback) {
    callback(error);
  }

  /** @param {unknown} [error] @param {import("./state.js").Callback} [callback] */
  destroy(error, callback) {
    destroy(this, error, callback);
    return this;
  }

  /** @param {unknown} chunk @param {string} [encoding] */
  push(chunk, encoding) {
    return add(this, chunk, encoding, false);
  }

  /** @param {unknown} chunk @param {string} [encoding] */
  unshift(chunk, encoding) {
    return add(this, chunk, encoding, true);
  }

  /** @param {number} [size] */
  read(size) {
    return read(this, Math.trunc(size ?? NaN));
  }

  /** @param {string} [encoding] */
  setEncoding(encoding) {
    const state = this._readableState;
    state.decoder = new StringDecoder(encoding);
    state.encoding = state.decoder.encoding;
    const text = state.buffer.map((/** @type {unknown} */ chunk) => state.decoder.write(chunk)).join("");
    state.buffer = text === "" ? [] : [text];
    state.length = state.objectMode ? state.buffer.length : text.length;
    return this;
  }

  isPaused() {
    return this._readableState.isPausedByUser || this._readableState.flowing === false;
  }

  pause() {
    const state = this._readableState;
    if (state.destroyed) return this;
    const wasFlowing = state.flowing !== false;
    state.flowing = false;
    state.isPausedByUser = true;
    if (wasFlowing) this.emit("pause");
    return this;
  }

  resume() {
    const state = this._readableState;
    if (state.destroyed) return this;
    state.isPausedByUser = false;
    if (state.flowing) return this;
    state.flowing = !state.readableListening;
    if (state.resumeScheduled) return this;
    state.resumeScheduled = true;
    nextTick(() => {
      if (!state.reading) this.read(0);
      state.resumeScheduled = false;
      this.emit("resume");
      flow(this);
      if (state.flowing && !state.reading) this.read(0);
    });
    return this;
  }

  /** @param {any} target @param {{end?: boolean}} [options] */
  pipe(target, options) {
    const link = new Pipe(this, target);
    this._readableState.links.push(link);
    link.start(options?.end !== false);
    return target;
  }

  /** @param {unknown} [target] */
  unpipe(target) {
    /** @type {Pipe[]} */
    const links = this._readableState.links;
    const index = links.findIndex((link) => link.target === target);
    if (target && index < 0) return this;
    const removed = target ? links.splice(index, 1) : links.splice(0);
    if (links.length === 0) this.pause();
    for (const link of removed) link.stop();
    return this;
  }

  /** @param {{destroyOnReturn?: boolean}} [options] */
  iterator(options) {
    return chunksOf(this, options?.destroyOnReturn !== false);
  }

  [Symbol.asyncIterator]() {
    return chunksOf(this, true);
  }

  /** @param {{signal?: any}} [options] */
  async toArray(options) {
    const chunks = [];
    for await (const chunk of this) {
      if (options?.signal?.aborted) throw abortError(options.signal.reason);
      chunks.push(chunk);
    }
    return chunks;
  }
}

/** @type {any} */
const prototype = ReadableClass.prototype;

for (const name of ["on", "addListener", "once"]) {
  prototype[name] = function (/** @type {unknown} */ event, /** @type {Function} */ listener) {
    Stream.prototype[name].call(this, event, listener);
    if (this._readableState) noteListener(this, event);
    return this;
  };
}

for (const name of ["off", "removeListener", "removeAllListeners"]) {
  prototype[name] = function (/** @type {unknown} */ event, /** @type {Function} */ listener) {
    Stream.prototype[name].call(this, event, listener);
    if (event === "readable" || event === undefined) nextTick(() => noteRemoval(this));
    return this;
  };
}

expose(prototype, "_readableState", {
  closed: "closed",
  destroyed: "destroyed",
  errored: "errored",
  readableDidRead: "dataEmitted",
  readableEncoding: "encoding",
  readableEnded: "endEmitted",
  readableFlowing: "flowing",
  readableHighWaterMark: "highWaterMark",
  readableLength: "length",
  readableObjectMode: "objectMode",
});
markMissing("Readable", prototype, "compose drop every filter find flatMap forEach map reduce some take wrap");

export const Readable = callable(ReadableClass, setUp);
