// Node's `pipeline`. Iterables and generator functions take part as readable streams.

import { abortError, codedError } from "../support/coded-error.js";
import { process } from "../support/process.js";
import { AbortController } from "../web/abort.js";
import { PassThrough } from "./duplex.js";
import { finished, isStream } from "./finished.js";
import { Readable } from "./readable.js";
import { nextTick } from "./state.js";

/** @param {any} stream */
const iterableOf = (stream) =>
  stream[Symbol.asyncIterator] ? stream : stream.pipe(new PassThrough({ objectMode: true }));

/**
 * Gives the last stream.
 * @param {any[]} given
 * @param {{signal?: any, end?: boolean}} options
 * @param {(error: unknown, value?: unknown) => void} callback
 */
export function pipeline(given, { signal, end = true }, callback) {
  const stages = given.length === 1 && Array.isArray(given[0]) ? given[0] : given;
  if (stages.length < 2) throw codedError(TypeError, "ERR_MISSING_ARGS", 'The "streams" argument must be specified');
  const controller = new AbortController();
  /** Those that are not done yet. @type {Set<any>} */
  const running = new Set();
  let pending = 0;
  /** @type {any} */
  let failure;
  /** @type {unknown} */
  let result;

  const fail = (/** @type {unknown} */ error) => {
    // A stream that closed early has often done so because of another's error.
    if (!failure || failure.code === "ERR_STREAM_PREMATURE_CLOSE") failure = error;
    for (const stream of running) stream.destroy?.(failure);
    controller.abort();
  };
  const abort = () => fail(abortError(signal.reason));
  const settle = (/** @type {unknown} */ error) => {
    if (error) fail(error);
    if (--pending > 0) return;
    signal?.removeEventListener("abort", abort);
    nextTick(() => callback(failure, result));
  };
  const watch = (/** @type {any} */ stream, /** @type {boolean} */ readable, /** @type {boolean} */ writable) => {
    pending++;
    running.add(stream);
    finished(stream, { readable, writable }, (error) => {
      if (!error) running.delete(stream);
      // A function that has returned without reading all of its input has not failed.
      settle(error?.name === "AbortError" && consumed.has(stream) ? undefined : error);
    });
  };
  /** The streams that a function iterates over. @type {Set<any>} */
  const consumed = new Set();

  /** @type {any} */
  let previous;
  for (const [index, stage] of stages.entries()) {
    const isLast = index === stages.length - 1;
    let stream = stage;
    if (typeof stage === "function") {
      const input = previous ? [iterableOf(previous)] : [];
      const output = stage(...input, { signal: controller.signal });
      consumed.add(previous);
      if (isLast) {
        const source = previous;
        pending++;
        const outcome = typeof output?.then === "function" ? output : finishedIterating(output);
        outcome.then((/** @type {unknown} */ value) => {
          result = value;
          if (running.has(source)) source.destroy?.(abortError());
          settle(undefined);
        }, settle);
        break;
      }
      stream = isStream(output) ? output : Readable.from(output);
      watch(stream, true, false);
    } else if (!previous) {
      stream = isStream(stage) ? stage : Readable.from(stage);
      watch(stream, true, false);
    } else {
      const staysOpen = isLast && (!end || stage === process.stdout || stage === process.stderr);
      if (typeof stage?.write !== "function") {
        throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", `stage ${index} of the pipeline cannot be written to`);
      }
      if (stage.destroyed) throw codedError(Error, "ERR_STREAM_UNABLE_TO_PIPE", "Cannot pipe to a destroyed stream");
      if (staysOpen) stage.once?.("error", fail);
      else watch(stage, !isLast, true);
      if (isLast && !staysOpen) stopWhenFinished(previous, stage, fail);
      previous.pipe(stage, { end: !staysOpen });
    }
    previous = stream;
  }
  if (signal?.aborted) abort();
  else signal?.addEventListener("abort", abort);
  return previous;
}

/** @param {AsyncIterable<unknown>} output */
async function finishedIterating(output) {
  for await (const _ of output);
}

/**
 * Nothing would read the rest of `source` after that.
 * @param {any} source
 * @param {any} target
 * @param {Function} fail
 */
function stopWhenFinished(source, target, fail) {
  target.once("close", () => {
    if (source.readable) fail(codedError(Error, "ERR_STREAM_PREMATURE_CLOSE", "Premature close"));
  });
}
