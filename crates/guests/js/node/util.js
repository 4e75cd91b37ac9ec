import { warn } from "../core/abi.js";
import { CUSTOM_INSPECT, inspect } from "../core/inspect.js";
import { isDeepEqual } from "../support/deep-equal.js";
import { format } from "../support/format.js";
import { guarded } from "../support/missing.js";
import { parseArgs } from "../support/parse-args.js";
import { TextDecoder, TextEncoder } from "../web/encoding.js";
import { timers } from "../web/timers.js";
import timerPromises from "./timers/promises.js";
import types from "./util/types.js";

const CUSTOM_PROMISIFY = Symbol.for("nodejs.util.promisify.custom");

/** @param {any} original */
function promisify(original) {
  if (typeof original !== "function") throw new TypeError("promisify needs a function");
  if (original === timers.setTimeout) return timerPromises.setTimeout;
  if (original === timers.setImmediate) return timerPromises.setImmediate;
  /** @this {unknown} @param {unknown[]} values */
  function promised(...values) {
    return new Promise((resolve, reject) => {
      /** @type {(error: unknown, result: unknown) => void} */
      const callback = (error, result) => (error ? reject(error) : resolve(result));
      original.call(this, ...values, callback);
    });
  }
  return original[CUSTOM_PROMISIFY] ?? promised;
}

/** @param {(...values: unknown[]) => Promise<unknown>} original */
const callbackify = (original) =>
  /** @this {unknown} @param {any[]} values */
  function (...values) {
    const callback = values.pop();
    original.apply(this, values).then((result) => callback(null, result), callback);
  };

/** @param {Function} original @param {string} message */
function deprecate(original, message) {
  let hasWarned = false;
  /** @this {unknown} @param {unknown[]} values */
  return function (...values) {
    if (!hasWarned) warn(message);
    hasWarned = true;
    return new.target ? Reflect.construct(original, values, new.target) : original.apply(this, values);
  };
}

/**
 * @param {unknown} value
 * @param {any} [options] Or, in the older form, whether to show hidden members.
 * @param {number} [depth]
 */
const inspectEitherWay = (value, options, depth) => inspect(value, Object(options) === options ? options : { depth });

export default guarded("node:util", {
  callbackify,
  deprecate,
  format,
  parseArgs,
  TextDecoder,
  TextEncoder,
  inspect: Object.assign(inspectEitherWay, { custom: CUSTOM_INSPECT }),
  promisify: Object.assign(promisify, { custom: CUSTOM_PROMISIFY }),
  /** @param {unknown} left @param {unknown} right */
  isDeepStrictEqual: (left, right) => isDeepEqual(left, right, true),
  /** @param {Function} child @param {Function} parent */
  inherits(child, parent) {
    Object.setPrototypeOf(Object.assign(child, { super_: parent }).prototype, parent.prototype);
  },
  // As in Node without `NODE_DEBUG`.
  debuglog: () => Object.assign(() => {}, { enabled: false }),
  types,
});
