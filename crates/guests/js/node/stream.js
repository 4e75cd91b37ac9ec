import { Duplex, PassThrough, Transform } from "../streams/duplex.js";
import { finished } from "../streams/finished.js";
import { pipeline } from "../streams/pipeline.js";
import { Readable } from "../streams/readable.js";
import { addAbortSignal, getDefaultHighWaterMark, setDefaultHighWaterMark } from "../streams/state.js";
import { Stream } from "../streams/stream.js";
import { Writable } from "../streams/writable.js";
import { codedError } from "../support/coded-error.js";
import { guarded } from "../support/missing.js";
import promises from "./stream/promises.js";

/**
 * A function whose last argument is a callback, and which `promisify` turns into `promised`.
 * @param {(values: any[], callback: any) => unknown} perform @param {Function} promised
 */
function withCallback(perform, promised) {
  const method = (/** @type {any[]} */ ...values) => {
    const callback = values.pop();
    if (typeof callback === "function") return perform(values, callback);
    throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the last argument must be a callback");
  };
  return Object.assign(method, { [Symbol.for("nodejs.util.promisify.custom")]: promised });
}

const stream = guarded("node:stream", Stream);

export default Object.assign(stream, {
  addAbortSignal,
  Duplex,
  getDefaultHighWaterMark,
  PassThrough,
  promises,
  Readable,
  setDefaultHighWaterMark,
  Stream: stream,
  Transform,
  Writable,
  finished: withCallback(
    ([watched, options], callback) => finished(watched, options ?? {}, callback),
    promises.finished,
  ),
  pipeline: withCallback((stages, callback) => pipeline(stages, {}, callback), promises.pipeline),
  isErrored: (/** @type {any} */ value) => Boolean(value?.errored),
  isReadable: (/** @type {any} */ value) => value?.readable ?? null,
  isWritable: (/** @type {any} */ value) => value?.writable ?? null,
});
