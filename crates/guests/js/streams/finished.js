// Tells when a stream is done. It may also be one of the `readable-stream` package, or a bare emitter.

import { abortError, codedError } from "../support/coded-error.js";
import { nextTick } from "./state.js";

/** @typedef {{readable?: boolean, writable?: boolean, error?: boolean, signal?: any}} Options */

/** @param {any} value */
export const isStream = (value) =>
  typeof value?.on === "function" && (typeof value.pipe === "function" || typeof value.write === "function");

/** @param {any} stream */
const hasReadableSide = (stream) =>
  typeof stream.pipe === "function" && Boolean(stream._readableState || !stream._writableState);

/** @param {any} stream */
const hasWritableSide = (stream) => typeof stream.write === "function";

const prematureClose = () => codedError(Error, "ERR_STREAM_PREMATURE_CLOSE", "Premature close");

/**
 * Gives the function that removes the listeners, which otherwise stay to take late errors.
 * @param {any} stream @param {Options} options @param {import("./state.js").Callback} callback
 */
export function finished(stream, options, callback) {
  if (!isStream(stream)) throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", 'The "stream" argument must be a stream');
  const { _readableState: reading, _writableState: writing } = stream;
  const state = writing ?? reading;
  const { readable = hasReadableSide(stream), writable = hasWritableSide(stream), signal } = options;
  const watchesAll = readable === hasReadableSide(stream) && writable === hasWritableSide(stream);
  const willClose = watchesAll && state?.autoDestroy && state.emitClose && state.closed === false;
  let awaitsEnd = readable && !reading?.endEmitted;
  let awaitsFinish = writable && !writing?.finished;
  let isDone = false;

  const done = (/** @type {unknown[]} */ ...error) => {
    if (isDone) return;
    isDone = true;
    signal?.removeEventListener("abort", abort);
    Reflect.apply(callback, stream, error);
  };
  const check = () => !awaitsEnd && !awaitsFinish && (!willClose || stream.destroyed) && done();
  const close = () => {
    const error = writing?.errored || reading?.errored;
    const lostInput = awaitsEnd && !(reading?.ended && reading.length === 0);
    const lostOutput = awaitsFinish && !(writing?.ended && writing.length === 0);
    if (error && error !== true) done(error);
    else if (lostInput || lostOutput) done(prematureClose());
    else done();
  };
  const listeners = Object.entries({
    end: () => ((awaitsEnd = false), check()),
    finish: () => ((awaitsFinish = false), check()),
    close,
    ...(options.error !== false && { error: done }),
  });
  const stop = () => {
    isDone = true;
    signal?.removeEventListener("abort", abort);
    for (const [event, listener] of listeners) stream.removeListener(event, listener);
  };
  const abort = () => {
    done(abortError(signal.reason));
    stop();
  };

  for (const [event, listener] of listeners) stream.on(event, listener);
  const isOver = state?.errorEmitted || (!awaitsEnd && !awaitsFinish);
  if (state?.closed || (isOver && !willClose)) nextTick(close);
  else if (signal?.aborted) nextTick(abort);
  else signal?.addEventListener("abort", abort);
  return stop;
}
