// Hashes, ciphers and signers are streams, but few are used as one. So a stream's state is made at its first use.

import stream from "../../node/stream.js";

const STATES = ["_readableState", "_writableState"];
const OPTIONS = Symbol("options");

/**
 * A base class with the methods of `Base`, whose constructor it puts off.
 * @param {any} Base
 * @returns {new (options?: object) => any}
 */
function lazy(Base) {
  class LazyStream {
    /** @param {object} [options] */
    constructor(options) {
      if (options !== undefined) Object.defineProperty(this, OPTIONS, { value: options });
    }
  }
  Object.setPrototypeOf(LazyStream.prototype, Base.prototype);
  for (const name of STATES) {
    Object.defineProperty(LazyStream.prototype, name, {
      get() {
        for (const state of STATES) Object.defineProperty(this, state, { writable: true, configurable: true });
        Base.call(this, this[OPTIONS]);
        return this[name];
      },
    });
  }
  return LazyStream;
}

export const LazyTransform = lazy(stream.Transform);
export const LazyWritable = lazy(stream.Writable);

/**
 * Tells a stream's `callback` of the result of `action`, or of its error.
 * @param {Function} callback @param {Function} action
 */
export function settle(callback, action) {
  let result;
  try {
    result = action();
  } catch (error) {
    return callback(error);
  }
  callback(null, result);
}
