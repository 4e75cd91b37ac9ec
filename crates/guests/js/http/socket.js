// What a request has in the place of its socket, which is the host's. It keeps the timeout.

import EventEmitter from "../node/events.js";
import { ordinaryObjects } from "../support/proxies.js";
import { timers } from "../web/timers.js";

export class HostSocket extends /** @type {any} */ (EventEmitter) {
  connecting = false;
  destroyed = false;
  readable = true;
  writable = true;
  timeout = 0;
  #isWaiting = false;
  /** @type {any} */
  #timer;
  #abort;

  /** @param {(error?: Error) => void} abort Ends the request. */
  constructor(abort) {
    super();
    this.#abort = abort;
    ordinaryObjects.add(this);
  }

  /** @param {number} milliseconds @param {() => void} [callback] */
  setTimeout(milliseconds, callback) {
    this.timeout = milliseconds;
    if (callback && milliseconds > 0) this.once("timeout", callback);
    this.#restartTimer();
    return this;
  }

  /**
   * Waits for the host, and emits `timeout` if that takes too long.
   * @template T
   * @param {Promise<T>} answer
   */
  waitFor(answer) {
    this.#isWaiting = true;
    this.#restartTimer();
    return answer.finally(() => {
      this.#isWaiting = false;
      this.#restartTimer();
    });
  }

  #restartTimer() {
    timers.clearTimeout(this.#timer);
    if (this.#isWaiting && !this.destroyed && this.timeout > 0) {
      this.#timer = timers.setTimeout(() => this.emit("timeout"), this.timeout);
    }
  }

  /** @param {Error} [error] */
  destroy(error) {
    if (this.destroyed) return this;
    Object.assign(this, { destroyed: true, readable: false, writable: false });
    this.#restartTimer();
    this.#abort(error);
    return this;
  }
}

for (const name of ["ref", "setKeepAlive", "setNoDelay", "unref"]) {
  HostSocket.prototype[name] = function () {
    return this;
  };
}
