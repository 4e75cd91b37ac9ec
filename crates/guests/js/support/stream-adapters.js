// Converts between Node's streams and the web's. readable-stream leaves that part of Node out.

import { failStream, isDisturbed, ReadableStream, stateOf, whenClosed, WritableStream } from "../web/streams.js";
import { viewOf } from "./bytes.js";
import { abortError, codedError } from "./coded-error.js";
import { process } from "./process.js";
import { nodeStreams } from "./readable-stream.js";

/** @typedef {(error?: unknown) => void} Callback */

const { Duplex, finished, Readable, Writable } = nodeStreams();

/** @param {unknown} stream @param {Function} Class @param {string} kind */
function check(stream, Class, kind) {
  if (!(stream instanceof Class)) throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", `expected a ${kind}`);
}

/**
 * Calls back in a tick, where what the stream's listeners throw is uncaught rather than a rejection.
 * @param {Promise<any>} promise @param {(error: unknown, value?: any) => void} callback
 */
const whenSettled = (promise, callback) =>
  void promise.then(
    (value) => process.nextTick(callback, null, value),
    (error) => process.nextTick(callback, error ?? abortError()),
  );

/**
 * A Node stream that reads from `readable` and writes to `writable`.
 * @param {any} Class @param {{readable?: ReadableStream, writable?: WritableStream}} pair @param {object} [options]
 */
function fromWeb(Class, { readable, writable }, options) {
  if (Class !== Writable) check(readable, ReadableStream, "ReadableStream");
  if (Class !== Readable) check(writable, WritableStream, "WritableStream");
  const reader = /** @type {ReturnType<ReadableStream["getReader"]>} */ (readable?.getReader());
  const writer = /** @type {ReturnType<WritableStream["getWriter"]>} */ (writable?.getWriter());
  const stream = new Class({
    ...options,
    read() {
      whenSettled(reader.read(), (error, next) => {
        if (error) stream.destroy(error);
        else stream.push(next.done ? null : next.value);
      });
    },
    /** @param {unknown} chunk @param {string} _ @param {Callback} callback */
    write: (chunk, _, callback) => whenSettled(writer.write(chunk), callback),
    /** @param {Callback} callback */
    final: (callback) => whenSettled(writer.close(), callback),
    /** @param {unknown} error @param {Callback} callback */
    destroy(error, callback) {
      const isWriting = writable && stateOf(writable) === "writable";
      const endings = [reader?.cancel(error), isWriting && (error ? writer.abort(error) : writer.close())];
      whenSettled(Promise.allSettled(endings), () => callback(error));
    },
  });
  for (const { closed } of [reader, writer].filter(Boolean)) {
    whenSettled(closed, (error) => error && stream.destroy(error));
  }
  return stream;
}

/** To a web stream, a Node stream that was destroyed early has been aborted. @param {any} error */
const asWebError = (error) => (error.code === "ERR_STREAM_PREMATURE_CLOSE" ? abortError(error) : error);

/** @param {any} stream @param {{strategy?: object, type?: "bytes"}} [options] */
function readableToWeb(stream, options) {
  check(stream, Readable, "stream.Readable");
  const { readableHighWaterMark: highWaterMark, readableObjectMode: hasObjects } = stream;
  const type = options?.type;
  const size = hasObjects || type ? undefined : (/** @type {any} */ chunk) => chunk.length;
  let isCancelled = false;
  /** @param {any} controller */
  function start(controller) {
    finished(stream, { writable: false }, (/** @type {unknown} */ error) => {
      if (isCancelled) return;
      if (error) return controller.error(asWebError(error));
      controller.close();
      controller.byobRequest?.respond(0);
    });
    stream.pause().on("data", (/** @type {any} */ chunk) => {
      if (isCancelled) return;
      controller.enqueue(hasObjects || typeof chunk === "string" ? chunk : viewOf(chunk).slice());
      if (controller.desiredSize <= 0) stream.pause();
    });
  }
  /** @param {unknown} reason */
  function cancel(reason) {
    isCancelled = true;
    stream.destroy(reason ?? abortError());
  }
  const source = { type, start, cancel, pull: () => void stream.resume() };
  return new ReadableStream(source, options?.strategy ?? { highWaterMark, size });
}

/** @param {any} stream */
function writableToWeb(stream) {
  check(stream, Writable, "stream.Writable");
  const { promise: ended, resolve, reject } = Promise.withResolvers();
  /** Ends the wait of a write for room. @type {(value?: unknown) => void} */
  let proceed = () => {};
  stream.on("drain", () => proceed());
  ended.catch(() => {});
  const sink = {
    /** @param {any} controller */
    start(controller) {
      finished(stream, { readable: false }, (/** @type {unknown} */ error) => {
        const failure = error ? asWebError(error) : abortError();
        if (error) reject(failure);
        else resolve(undefined);
        proceed(ended);
        // A `close` that is under way still succeeds.
        controller.error(failure);
      });
    },
    /** @param {unknown} chunk */
    write: (chunk) => stream.write(chunk) || new Promise((drained) => (proceed = drained)),
    close() {
      stream.end();
      return ended;
    },
    /** @param {unknown} reason */
    abort: (reason) => void stream.destroy(reason ?? abortError()),
  };
  const size = stream.writableObjectMode ? undefined : (/** @type {any} */ chunk) => chunk?.length ?? 1;
  return new WritableStream(sink, { highWaterMark: stream.writableHighWaterMark, size });
}

/** What Node's functions, such as `finished` and `addAbortSignal`, read from a web stream. */
const PROBES = /** @type {Record<string, (stream: any) => unknown>} */ ({
  "nodejs.stream.disturbed": isDisturbed,
  "nodejs.stream.errored": (stream) => stateOf(stream) === "errored",
  "nodejs.stream.readable": (stream) => (stream instanceof ReadableStream ? stateOf(stream) === "readable" : undefined),
  "nodejs.stream.writable": (stream) => (stream instanceof WritableStream ? stateOf(stream) === "writable" : undefined),
  "nodejs.webstream.isClosedPromise": (stream) => ({ promise: whenClosed(stream) }),
  "nodejs.webstream.controllerErrorFunction": (stream) => (/** @type {unknown} */ error) => failStream(stream, error),
});

export function installAdapters() {
  Object.assign(Readable, {
    fromWeb: (/** @type {any} */ readable, /** @type {any} */ options) => fromWeb(Readable, { readable }, options),
    toWeb: readableToWeb,
  });
  Object.assign(Writable, {
    fromWeb: (/** @type {any} */ writable, /** @type {any} */ options) => fromWeb(Writable, { writable }, options),
    toWeb: writableToWeb,
  });
  Object.assign(Duplex, {
    fromWeb: (/** @type {any} */ pair, /** @type {any} */ options) =>
      fromWeb(Duplex, pair, { allowHalfOpen: false, ...options }),
    toWeb: (/** @type {any} */ duplex) => ({ readable: readableToWeb(duplex), writable: writableToWeb(duplex) }),
  });
  for (const [name, probe] of Object.entries(PROBES)) {
    for (const { prototype } of [ReadableStream, WritableStream]) {
      Object.defineProperty(prototype, Symbol.for(name), {
        get() {
          return probe(this);
        },
      });
    }
  }
}
