// How a readable stream fills its buffer and hands it out.

import { StringDecoder } from "../support/string-decoder.js";
import { asBuffer, Buffer } from "../support/buffer.js";
import { viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { fail, invalidChunk, nextTick, State } from "./state.js";

export class ReadableState extends State {
  /** Null until someone has chosen. @type {boolean | null} */
  flowing = null;
  /** False if it was made, or marked, as not readable. */
  readable = true;
  /** `_read` has been called and has not pushed yet. */
  reading = false;
  readingMore = false;
  endEmitted = false;
  dataEmitted = false;
  needReadable = false;
  emittedReadable = false;
  readableListening = false;
  resumeScheduled = false;
  /** Whether `pause` was called after the last `resume`. */
  isPausedByUser = false;
  /** @type {import("./pipe.js").Pipe[]} */
  links = [];

  /** @param {any} options */
  constructor(options) {
    super(options, "readable");
    this.decoder = options.encoding ? new StringDecoder(options.encoding) : null;
    this.encoding = options.encoding ?? null;
  }

  get pipes() {
    return this.links.map((link) => link.target);
  }
}

/** @param {any} stream @returns {ReadableState} */
const stateOf = (stream) => stream._readableState;

/**
 * `push`, or `unshift` if it goes to the front. Says whether there is room for more.
 * @param {any} stream @param {any} chunk @param {string | undefined} encoding @param {boolean} toFront
 */
export function add(stream, chunk, encoding, toFront) {
  const state = stateOf(stream);
  if (chunk === null) return (endInput(stream), false);
  let isDecoded = false;
  if (!state.objectMode) {
    if (typeof chunk === "string") {
      isDecoded = (encoding || state.defaultEncoding) === state.encoding;
      if (!isDecoded) chunk = Buffer.from(chunk, encoding || state.defaultEncoding);
    } else if (ArrayBuffer.isView(chunk)) {
      if (!(chunk instanceof Buffer)) chunk = asBuffer(viewOf(chunk));
    } else if (chunk !== undefined) {
      return (fail(stream, invalidChunk()), false);
    }
  }
  if (!toFront) state.reading = false;
  if (!state.objectMode && !(chunk?.length > 0)) {
    if (!toFront) readAhead(stream);
  } else if (toFront ? state.endEmitted : state.ended) {
    const [code, message] = toFront
      ? ["ERR_STREAM_UNSHIFT_AFTER_END_EVENT", "stream.unshift() after end event"]
      : ["ERR_STREAM_PUSH_AFTER_EOF", "stream.push() after EOF"];
    return (fail(stream, codedError(Error, code, message)), false);
  } else if (state.destroyed || state.errored) {
    return false;
  } else {
    if (state.decoder && !isDecoded) chunk = toFront ? chunk.toString(state.encoding) : state.decoder.write(chunk);
    if (state.objectMode || chunk.length > 0) deliver(stream, chunk, toFront);
    readAhead(stream);
  }
  return !state.ended && (state.length < state.highWaterMark || state.length === 0);
}

/** @param {any} stream @param {any} chunk @param {boolean} toFront */
function deliver(stream, chunk, toFront) {
  const state = stateOf(stream);
  if (state.flowing && state.length === 0 && !state.sync && stream.listenerCount("data") > 0) {
    state.dataEmitted = true;
    stream.emit("data", chunk);
    return;
  }
  state.length += state.objectMode ? 1 : chunk.length;
  if (toFront) state.buffer.unshift(chunk);
  else state.buffer.push(chunk);
  if (state.needReadable) announceSoon(stream);
}

/** @param {any} stream */
function endInput(stream) {
  const state = stateOf(stream);
  state.reading = false;
  if (state.ended) return;
  const rest = state.decoder?.end();
  if (rest) {
    state.buffer.push(rest);
    state.length += state.objectMode ? 1 : rest.length;
  }
  state.ended = true;
  if (state.sync) return announceSoon(stream);
  state.needReadable = false;
  state.emittedReadable = true;
  announce(stream);
}

/** @param {any} stream */
export function announceSoon(stream) {
  const state = stateOf(stream);
  state.needReadable = false;
  if (state.emittedReadable) return;
  state.emittedReadable = true;
  nextTick(() => announce(stream));
}

/** @param {any} stream */
function announce(stream) {
  const state = stateOf(stream);
  if (!state.destroyed && !state.errored && (state.length > 0 || state.ended)) {
    stream.emit("readable");
    state.emittedReadable = false;
  }
  state.needReadable ||= !state.flowing && !state.ended && state.length <= state.highWaterMark;
  flow(stream);
}

/** @param {any} stream */
export function flow(stream) {
  while (stateOf(stream).flowing && stream.read() !== null);
}

/** Fills the buffer up to its mark, from the next tick on. @param {any} stream */
export function readAhead(stream) {
  const state = stateOf(stream);
  if (state.readingMore || state.reading || !state.constructed) return;
  state.readingMore = true;
  nextTick(() => {
    const hasRoom = () => state.length < state.highWaterMark || (state.flowing && state.length === 0);
    while (!state.ended && !state.reading && hasRoom()) {
      const before = state.length;
      stream.read(0);
      if (state.length === before) break;
    }
    state.readingMore = false;
  });
}

/** How much a `read` of `size` can be given now. @param {ReadableState} state @param {number} size NaN for any. */
function available(state, size) {
  if (size <= 0 || state.length === 0) return 0;
  if (state.objectMode) return 1;
  if (Number.isNaN(size)) return state.flowing ? state.buffer[0].length : state.length;
  return size <= state.length ? size : state.ended ? state.length : 0;
}

/** @param {ReadableState} state @param {number} size */
function take(state, size) {
  const { buffer } = state;
  state.length -= size;
  if (state.objectMode || buffer[0].length === size) return buffer.shift();
  let count = 0;
  let missing = size;
  while (missing > 0 && buffer[count].length <= missing) missing -= buffer[count++].length;
  const parts = buffer.splice(0, count);
  if (missing > 0) {
    parts.push(buffer[0].slice(0, missing));
    buffer[0] = buffer[0].slice(missing);
  }
  return parts.length === 1 ? parts[0] : state.decoder ? parts.join("") : Buffer.concat(parts);
}

/** @param {any} stream */
function pull(stream) {
  const state = stateOf(stream);
  state.reading = state.sync = true;
  if (state.length === 0) state.needReadable = true;
  try {
    stream._read(state.highWaterMark);
  } catch (error) {
    fail(stream, error);
  }
  state.sync = false;
}

/** @param {any} stream @param {number} wanted NaN for whatever there is. */
export function read(stream, wanted) {
  const state = stateOf(stream);
  if (wanted > state.highWaterMark) state.highWaterMark = 2 ** Math.ceil(Math.log2(wanted));
  if (wanted !== 0) state.emittedReadable = false;
  const isFull = state.length > 0 && state.length >= state.highWaterMark;
  if (state.ended && state.length === 0) return (endSoon(stream), null);
  if (wanted === 0 && state.needReadable && (isFull || state.ended)) return (announceSoon(stream), null);

  let size = available(state, wanted);
  const wantsMore = state.needReadable || state.length === 0 || state.length - size < state.highWaterMark;
  if (wantsMore && state.constructed && !(state.ended || state.reading || state.destroyed || state.errored)) {
    pull(stream);
    if (!state.reading) size = available(state, wanted);
  }
  const chunk = size > 0 ? take(state, size) : null;
  if (chunk === null) state.needReadable ||= state.length <= state.highWaterMark;
  if (state.length === 0 && !state.ended) state.needReadable = true;
  if (state.length === 0 && state.ended && wanted !== size) endSoon(stream);
  if (chunk !== null && !state.errorEmitted && !state.closeEmitted) {
    state.dataEmitted = true;
    stream.emit("data", chunk);
  }
  return chunk;
}

/** @param {any} stream */
function endSoon(stream) {
  const state = stateOf(stream);
  if (state.endEmitted) return;
  nextTick(() => {
    if (state.errored || state.closeEmitted || state.endEmitted || state.length > 0) return;
    state.endEmitted = true;
    stream.emit("end");
    if (stream.writable && stream.allowHalfOpen === false) nextTick(() => stream.writable && stream.end());
    else if (state.autoDestroy && (stream._writableState?.finished ?? true)) stream.destroy();
  });
}
