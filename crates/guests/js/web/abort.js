import { showAs } from "../core/inspect.js";
import { setReferenced, startTimer } from "../core/loop.js";
import { Event, EventTarget } from "./events.js";

/** @type {WeakMap<AbortSignal, unknown>} */
const reasons = new WeakMap();

/** @param {AbortSignal} signal @param {unknown} reason */
function abort(signal, reason = new DOMException("This operation was aborted", "AbortError")) {
  if (signal.aborted) return signal;
  reasons.set(signal, reason);
  signal.dispatchEvent(new Event("abort"));
  return signal;
}

export class AbortSignal extends EventTarget {
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  constructor() {
    super();
    this.addEventListener("abort", (/** @type {Event} */ event) => this.onabort?.(event));
  }

  get aborted() {
    return reasons.has(this);
  }

  get reason() {
    return reasons.get(this);
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    return abort(new AbortSignal(), reason);
  }

  /** @param {number} milliseconds */
  static timeout(milliseconds) {
    if (!(typeof milliseconds === "number" && milliseconds >= 0)) throw new TypeError("the delay must be 0 or more");
    const signal = new AbortSignal();
    const timer = startTimer(milliseconds, () =>
      abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError")),
    );
    setReferenced(timer, false);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} sources */
  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) return abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}

showAs(AbortSignal, ({ aborted }) => ({ aborted }));
showAs(AbortController);
