// Events without a tree: nothing bubbles and nothing is captured.

import { showAs } from "../core/inspect.js";

/** @type {WeakSet<Event>} */
const stopped = new WeakSet();

export class Event {
  type;
  /** @type {EventTarget | null} */
  target = null;
  /** @type {EventTarget | null} */
  currentTarget = null;
  defaultPrevented = false;

  /** @param {string} type @param {{bubbles?: boolean, cancelable?: boolean}} [options] */
  constructor(type, options) {
    this.type = String(type);
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }

  stopPropagation() {}

  stopImmediatePropagation() {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  /** @param {string} type @param {{bubbles?: boolean, cancelable?: boolean, detail?: unknown}} [options] */
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

export class EventTarget {
  /** @type {Set<{type: string, listener: any, once: boolean}>} */
  #registrations = new Set();

  /** @param {string} type @param {unknown} listener */
  #find(type, listener) {
    return [...this.#registrations].find((known) => known.type === type && known.listener === listener);
  }

  /** @param {string} type @param {unknown} listener @param {{once?: boolean, signal?: any}} [options] */
  addEventListener(type, listener, options) {
    if (!listener || options?.signal?.aborted || this.#find(type, listener)) return;
    this.#registrations.add({ type, listener, once: Boolean(options?.once) });
    options?.signal?.addEventListener("abort", () => this.removeEventListener(type, listener));
  }

  /** @param {string} type @param {unknown} listener */
  removeEventListener(type, listener) {
    const registration = this.#find(type, listener);
    if (registration) this.#registrations.delete(registration);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = event.currentTarget = this;
    for (const registration of Array.from(this.#registrations)) {
      const { type, listener, once } = registration;
      if (type !== event.type || !this.#registrations.has(registration) || stopped.has(event)) continue;
      if (once) this.#registrations.delete(registration);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        // The dispatcher must not see it; as in Node, it is uncaught.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
    stopped.delete(event);
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

for (const type of [Event, CustomEvent, EventTarget]) showAs(/** @type {Function} */ (type));
