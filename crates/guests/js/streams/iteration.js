// Between readable streams and iterators, in both directions.

import { abortError, codedError } from "../support/coded-error.js";
import { finished } from "./finished.js";
import { nextTick } from "./state.js";

/** @param {any} stream @param {boolean} destroysOnReturn */
export async function* chunksOf(stream, destroysOnReturn) {
  let wake = () => {};
  const onReadable = () => wake();
  /** Null once the stream has ended well. @type {unknown} */
  let outcome;
  stream.on("readable", onReadable);
  const stopWatching = finished(stream, { writable: false }, (error) => {
    outcome = error ?? null;
    wake();
  });
  try {
    for (;;) {
      const chunk = stream.destroyed ? null : stream.read();
      if (chunk !== null) yield chunk;
      else if (outcome) throw outcome;
      else if (outcome === null) return;
      else await new Promise((resolve) => (wake = () => resolve(undefined)));
    }
  } finally {
    if ((outcome || destroysOnReturn) && (outcome === undefined || stream._readableState.autoDestroy)) {
      stream.destroy(outcome === undefined && !stream.readableEnded ? abortError() : undefined);
    } else {
      stream.off("readable", onReadable);
      stopWatching();
    }
  }
}

/** The hooks of a readable stream that gives what `chunks` does. @param {any} chunks */
export function feed(chunks) {
  const source = typeof chunks === "string" || chunks instanceof Uint8Array ? [chunks] : chunks;
  const isAsync = Boolean(source?.[Symbol.asyncIterator]);
  const iterator = source?.[isAsync ? Symbol.asyncIterator : Symbol.iterator]?.();
  if (!iterator) throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", 'The "iterable" argument must be iterable');
  let isBusy = false;

  /** @param {any} stream */
  async function pushUntilFull(stream) {
    for (let hasRoom = true; hasRoom;) {
      const next = isAsync ? await iterator.next() : iterator.next();
      if (next.done) return void stream.push(null);
      const chunk = typeof next.value?.then === "function" ? await next.value : next.value;
      if (chunk === null) throw codedError(TypeError, "ERR_STREAM_NULL_VALUES", "May not write null values to stream");
      hasRoom = stream.push(chunk);
    }
    isBusy = false;
  }

  /** @param {unknown} error */
  async function close(error) {
    if (error && iterator.throw && (await iterator.throw(error)).done) return;
    await iterator.return?.();
  }

  return {
    /** @this {any} */
    read() {
      if (isBusy) return;
      isBusy = true;
      pushUntilFull(this).catch((error) => this.destroy(error));
    },
    /** @param {unknown} error @param {import("./state.js").Callback} callback */
    destroy(error, callback) {
      const report = (/** @type {unknown} */ thrown) => nextTick(() => callback(thrown ?? error));
      close(error).then(report, report);
    },
  };
}
