// How a writable stream queues chunks for `_write`, and ends.

import { asBuffer, Buffer } from "../support/buffer.js";
import { viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { encodingNamed } from "../support/encodings.js";
import { callHook, fail, invalidChunk, nextTick, noteError, repeatedCallback, State } from "./state.js";

/** @typedef {import("./state.js").Callback} Callback */
/** @typedef {{chunk: any, encoding: string, callback?: Callback}} Entry */

export class WritableState extends State {
  /** False if it was made, or marked, as not writable. */
  writable = true;
  /** `_write` has been called and has not called back yet. */
  writing = false;
  isFlushing = false;
  corked = 0;
  needDrain = false;
  ending = false;
  finalCalled = false;
  finished = false;
  /** The writes, and the end, whose callbacks are still to come. */
  pendingcb = 0;
  /** @type {Callback[]} */
  onFinished = [];

  /** @param {any} options */
  constructor(options) {
    super(options, "writable");
    this.decodeStrings = options.decodeStrings !== false;
  }

  /** @returns {Entry[]} */
  getBuffer() {
    return [...this.buffer];
  }
}

/** @param {any} stream @returns {WritableState} */
const stateOf = (stream) => stream._writableState;

/** @param {WritableState} state @param {Entry} entry */
const sizeOf = (state, entry) => (state.objectMode ? 1 : entry.chunk.length);

/** @param {string} method */
export const destroyedError = (method) =>
  codedError(Error, "ERR_STREAM_DESTROYED", `Cannot call ${method} after a stream was destroyed`);

/** @param {WritableState} state @param {any} chunk @param {string | undefined} encoding @returns {Entry} */
function entryOf(state, chunk, encoding) {
  if (chunk === null) throw codedError(TypeError, "ERR_STREAM_NULL_VALUES", "May not write null values to stream");
  encoding ||= state.defaultEncoding;
  if (state.objectMode) return { chunk, encoding: String(encoding) };
  if (chunk instanceof Buffer) return { chunk, encoding: "buffer" };
  if (ArrayBuffer.isView(chunk)) return { chunk: asBuffer(viewOf(chunk)), encoding: "buffer" };
  if (typeof chunk !== "string") throw invalidChunk();
  const { toBytes } = encodingNamed(encoding === "buffer" ? undefined : encoding);
  if (state.decodeStrings) return { chunk: asBuffer(toBytes(chunk)), encoding: "buffer" };
  return { chunk, encoding: String(encoding) };
}

/**
 * Gives whether there is room for more, or the error.
 * @param {any} stream @param {unknown} chunk @param {string} [encoding] @param {Callback} [callback]
 */
export function write(stream, chunk, encoding, callback) {
  const state = stateOf(stream);
  const entry = entryOf(state, chunk, encoding);
  if (state.ending || state.destroyed) {
    const error = state.ending
      ? codedError(Error, "ERR_STREAM_WRITE_AFTER_END", "write after end")
      : destroyedError("write");
    nextTick(() => callback?.(error));
    fail(stream, error, true);
    return error;
  }
  entry.callback = callback;
  state.pendingcb++;
  state.length += sizeOf(state, entry);
  if (state.writing || state.corked > 0 || state.errored || !state.constructed) state.buffer.push(entry);
  else hand(stream, [entry]);
  const hasRoom = state.length < state.highWaterMark || state.length === 0;
  if (!hasRoom) state.needDrain = true;
  return hasRoom && !state.errored && !state.destroyed;
}

/** Gives `_write` one entry, or `_writev` several. @param {any} stream @param {Entry[]} entries */
function hand(stream, entries) {
  const state = stateOf(stream);
  let isDone = false;
  const done = (/** @type {unknown} */ error) => {
    if (isDone) return fail(stream, repeatedCallback());
    isDone = true;
    state.writing = false;
    for (const entry of entries) state.length -= sizeOf(state, entry);
    if (error) noteError(stream, error);
    else flush(stream);
    if (state.sync) nextTick(() => afterWrite(stream, entries, error));
    else afterWrite(stream, entries, error);
  };
  state.writing = state.sync = true;
  // Some streams empty the list that they are given.
  if (entries.length > 1) stream._writev([...entries], done);
  else stream._write(entries[0].chunk, entries[0].encoding, done);
  state.sync = false;
}

/** @param {any} stream @param {Entry[]} entries @param {unknown} error */
function afterWrite(stream, entries, error) {
  const state = stateOf(stream);
  if (!error && state.needDrain && state.length === 0 && !state.ending && !state.destroyed) {
    state.needDrain = false;
    stream.emit("drain");
  }
  for (const { callback } of entries) {
    state.pendingcb--;
    callback?.(error || null);
  }
  if (error || state.destroyed) failQueued(state);
  if (error) fail(stream, error);
  else finishIfDone(stream, false);
}

/** Hands on what has been queued. @param {any} stream */
export function flush(stream) {
  const state = stateOf(stream);
  if (state.isFlushing || state.corked > 0 || !state.constructed) return;
  state.isFlushing = true;
  try {
    while (state.buffer.length > 0 && !state.writing && !state.destroyed && !state.errored) {
      hand(stream, state.buffer.splice(0, stream._writev ? state.buffer.length : 1));
    }
  } finally {
    state.isFlushing = false;
  }
}

/** Tells those who wait that their chunks will not be written. @param {WritableState} state */
export function failQueued(state) {
  if (state.writing) return;
  for (const entry of state.buffer.splice(0)) {
    state.length -= sizeOf(state, entry);
    entry.callback?.(state.errored ?? destroyedError("write"));
  }
  for (const callback of state.onFinished.splice(0)) callback(state.errored ?? destroyedError("end"));
}

/** @param {WritableState} state */
const canFinish = (state) =>
  state.ending &&
  state.constructed &&
  state.length === 0 &&
  state.buffer.length === 0 &&
  !(state.writing || state.finished || state.destroyed || state.errored);

/** @param {any} stream @param {boolean} isDeferred Whether `finish` must wait for the next tick. */
export function finishIfDone(stream, isDeferred) {
  const state = stateOf(stream);
  if (!canFinish(state)) return;
  if (!state.finalCalled) {
    state.finalCalled = true;
    if (typeof stream._final === "function") return callFinal(stream);
    stream.emit("prefinish");
  }
  if (state.pendingcb > 0) return;
  state.pendingcb++;
  if (isDeferred) nextTick(() => finish(stream));
  else finish(stream);
}

/** @param {any} stream */
function callFinal(stream) {
  const state = stateOf(stream);
  state.pendingcb++;
  state.sync = true;
  const done = (/** @type {unknown} */ error) => {
    if (error) {
      for (const callback of state.onFinished.splice(0)) callback(error);
      fail(stream, error, state.sync);
    } else if (canFinish(state)) {
      stream.emit("prefinish");
      nextTick(() => finish(stream, true));
    }
  };
  callHook((callback) => stream._final(callback), done);
  state.sync = false;
}

/** @param {any} stream */
function finish(stream, isCertain = false) {
  const state = stateOf(stream);
  state.pendingcb--;
  if (!isCertain && !canFinish(state)) return;
  state.finished = true;
  for (const callback of state.onFinished.splice(0)) callback(null);
  stream.emit("finish");
  if (state.autoDestroy && (stream._readableState?.endEmitted ?? true)) stream.destroy();
}
