// A cache that forgets what was used longest ago.
"use strict";

/** @template Value */
class Recent {
  /** @type {Map<string, Value>} */
  #values = new Map();
  #capacity;

  /** @param {number} capacity */
  constructor(capacity) {
    this.#capacity = capacity;
  }

  /** @param {string} key */
  get(key) {
    const value = this.#values.get(key);
    if (value !== undefined) this.set(key, value);
    return value;
  }

  /** @param {string} key @param {Value} value */
  set(key, value) {
    this.#values.delete(key);
    this.#values.set(key, value);
    if (this.#values.size > this.#capacity) {
      const [oldest] = this.#values.keys();
      this.#values.delete(oldest);
    }
  }

  /** @param {string} key */
  delete(key) {
    this.#values.delete(key);
  }
}

exports.Recent = Recent;
