// Timers. A snippet waits for those that are referenced; a step ends when its `main` settles.

import { lifecycle } from "../core/lifecycle.js";
import { cancel, setReferenced, startTimer } from "../core/loop.js";
import { codedError } from "../support/coded-error.js";

const MAX_DELAY = 2 ** 31 - 1;

/** The timers that a step has converted to numbers. @type {Map<number, Timeout>} */
const numbered = new Map();
let latestNumber = 0;

class Timeout {
  #number = ++latestNumber;
  /** The host's id, or `undefined` once the timer is cleared. @type {number | undefined} */
  #id = 0;
  #isReferenced = true;
  #delay;
  #fire;

  /** @param {unknown} callback @param {unknown[]} values @param {number} delay @param {boolean} repeats */
  constructor(callback, values, delay, repeats) {
    if (typeof callback !== "function") {
      throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the callback of a timer must be a function");
    }
    this.#delay = delay;
    this.#fire = () => {
      if (repeats) this.refresh();
      else numbered.delete(this.#number);
      callback.apply(this, values);
    };
    if (lifecycle.isSnippet) Object.assign(this.#fire, { resume: () => this.unref().refresh() });
    this.refresh();
  }

  refresh() {
    if (this.#id === undefined) return this;
    cancel(this.#id);
    this.#id = startTimer(this.#delay, this.#fire);
    if (!this.#isReferenced) this.unref();
    return this;
  }

  close() {
    cancel(this.#id ?? 0);
    this.#id = undefined;
    numbered.delete(this.#number);
    return this;
  }

  ref() {
    setReferenced(this.#id ?? 0, (this.#isReferenced = true));
    return this;
  }

  unref() {
    setReferenced(this.#id ?? 0, (this.#isReferenced = false));
    return this;
  }

  hasRef() {
    return this.#isReferenced;
  }

  [Symbol.toPrimitive]() {
    numbered.set(this.#number, this);
    return this.#number;
  }
}

/** @param {unknown} delay */
const clamp = (delay) => (Number(delay) >= 1 && Number(delay) <= MAX_DELAY ? Math.trunc(Number(delay)) : 1);

/** @param {unknown} timer */
const clear = (timer) => void (timer instanceof Timeout ? timer : numbered.get(Number(timer)))?.close();

export const timers = {
  /** @param {unknown} callback @param {unknown} [delay] @param {unknown[]} values */
  setTimeout: (callback, delay, ...values) => new Timeout(callback, values, clamp(delay), false),
  /** @param {unknown} callback @param {unknown} [delay] @param {unknown[]} values */
  setInterval: (callback, delay, ...values) => new Timeout(callback, values, clamp(delay), true),
  /** @param {unknown} callback @param {unknown[]} values */
  setImmediate: (callback, ...values) => new Timeout(callback, values, 0, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};
