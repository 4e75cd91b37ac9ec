// The Streams Standard, from web-streams-polyfill. Only this file knows the fields that it keeps on a stream.

import * as classes from "stepbox:packages/web-streams-polyfill.js";
import { showAs } from "../core/inspect.js";
import { defineHidden } from "../support/missing.js";

export * from "stepbox:packages/web-streams-polyfill.js";

const { ReadableStream, TransformStream, WritableStream } = classes;

const CHUNK_BYTES = 64 << 10;

/** All the classes, by name. */
export const streamClasses = { ...classes };

/** Whether it has been read from or cancelled. @param {any} stream @returns {boolean} */
export const isDisturbed = (stream) => stream._disturbed;

/** @param {any} stream @returns {"readable" | "writable" | "erroring" | "errored" | "closed"} */
export const stateOf = (stream) => stream._state;

/** Fails a stream as its source or sink would. @param {any} stream @param {unknown} reason */
export const failStream = (stream, reason) =>
  (stream._readableStreamController ?? stream._writableStreamController).error(reason);

const closings = new WeakMap();

/**
 * Settles when a stream has closed or failed. A reader or writer could tell too, but would lock it.
 * @param {any} stream
 * @returns {Promise<void>}
 */
export function whenClosed(stream) {
  if (closings.has(stream)) return closings.get(stream);
  const { promise, resolve, reject } = Promise.withResolvers();
  closings.set(stream, promise);
  let state = stateOf(stream);
  /** @param {typeof state} next */
  function set(next) {
    state = next;
    if (state === "closed") resolve(undefined);
    // The error is stored after the state.
    if (state === "errored") queueMicrotask(() => reject(stream._storedError));
  }
  Object.defineProperty(stream, "_state", { get: () => state, set });
  set(state);
  return promise;
}

/** A byte stream of copies of `bytes`, which must not change meanwhile. @param {Uint8Array} bytes */
export function streamOf(bytes) {
  let offset = 0;
  return new ReadableStream({
    type: "bytes",
    pull(controller) {
      if (offset < bytes.length) controller.enqueue(bytes.slice(offset, (offset += CHUNK_BYTES)));
      if (offset < bytes.length) return;
      controller.close();
      controller.byobRequest?.respond(0);
    },
  });
}

// Node takes a string as an iterable too.
const { from } = ReadableStream;
Object.assign(ReadableStream, {
  from: (/** @type {any} */ chunks) => from(typeof chunks === "string" ? Object(chunks) : chunks),
});

showAs(ReadableStream, (stream) => ({ locked: stream.locked, state: stateOf(stream) }));
showAs(WritableStream, (stream) => ({ locked: stream.locked, state: stateOf(stream) }));
showAs(TransformStream, ({ readable, writable }) => ({ readable, writable }));

// The fields are enumerable and form cycles. In Node, a stream has none to show.
for (const { prototype } of [ReadableStream, WritableStream, TransformStream]) {
  defineHidden(prototype, { toJSON: () => ({}) });
}
