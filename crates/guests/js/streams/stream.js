// The base of all streams, and the oldest kind of them: an emitter of `data` and `end`.

import EventEmitter from "../node/events.js";
import { callable } from "../support/callable.js";

/** @type {new () => any} */
const Emitter = /** @type {any} */ (EventEmitter);

export const Stream = callable(
  class Stream extends Emitter {
    /** @param {any} target @param {{end?: boolean}} [options] */
    pipe(target, options) {
      const write = (/** @type {unknown} */ chunk) =>
        target.writable && target.write(chunk) === false && this.pause?.();
      const resume = () => this.readable && this.resume?.();
      const stop = () => {
        this.off("data", write).off("end", end).off("close", close);
        target.removeListener("drain", resume).removeListener("close", stop);
      };
      const end = () => (stop(), options?.end !== false && target.end());
      const close = () => (stop(), options?.end !== false && target.destroy?.());
      this.on("data", write).on("end", end).on("close", close);
      target.on("drain", resume).on("close", stop).emit("pipe", this);
      return target;
    }
  },
  () => {},
);
