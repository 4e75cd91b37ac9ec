import { guarded } from "../../support/missing.js";
import { timers } from "../../web/timers.js";

/** @typedef {{signal?: import("../../web/abort.js").AbortSignal}} Options */

/** @param {(callback: () => void) => unknown} start @param {unknown} value @param {Options} [options] */
const after = (start, value, { signal } = {}) =>
  new Promise((resolve, reject) => {
    const abort = () => {
      timers.clearTimeout(timer);
      const error = new Error("The operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    const timer = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
  });

/** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
const setTimeout = (delay, value, options) => after((callback) => timers.setTimeout(callback, delay), value, options);

export default guarded("node:timers/promises", {
  setTimeout,
  /** @param {unknown} [value] @param {Options} [options] */
  setImmediate: (value, options) => after(timers.setImmediate, value, options),
  /** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
  async *setInterval(delay, value, options) {
    for (;;) yield setTimeout(delay, value, options);
  },
});
