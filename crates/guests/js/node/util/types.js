import { guarded } from "../../support/missing.js";
import { isProxy } from "../../support/proxies.js";

const TYPES = [ArrayBuffer, DataView, Date, Map, Promise, RegExp, Set, WeakMap, WeakSet];
const ARRAYS = "Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float32 Float64 BigInt64 BigUint64".split(" ");

/** @param {unknown} value */
const tagOf = (value) => Object.prototype.toString.call(value).slice("[object ".length, -1);

/** Only an object that wraps such a primitive gets past its `valueOf`. @param {Function} type */
const isBoxOf = (type) => (/** @type {unknown} */ value) => {
  if (typeof value !== "object") return false;
  try {
    type.prototype.valueOf.call(value);
    return true;
  } catch {
    return false;
  }
};

const BOXES = Object.fromEntries(
  [BigInt, Boolean, Number, String, Symbol].map((type) => [`is${type.name}Object`, isBoxOf(type)]),
);

export default guarded("node:util.types", {
  ...Object.fromEntries(
    TYPES.map((type) => [`is${type.name}`, (/** @type {unknown} */ value) => value instanceof type]),
  ),
  ...Object.fromEntries(
    ARRAYS.map((name) => [`is${name}Array`, (/** @type {unknown} */ value) => tagOf(value) === `${name}Array`]),
  ),
  ...BOXES,
  isArrayBufferView: ArrayBuffer.isView,
  isNativeError: Error.isError,
  isProxy,
  /** @param {unknown} value */
  isAnyArrayBuffer: (value) => value instanceof ArrayBuffer || tagOf(value) === "SharedArrayBuffer",
  /** @param {unknown} value */
  isAsyncFunction: (value) => /^Async(Generator)?Function$/.test(tagOf(value)),
  /** @param {unknown} value */
  isBoxedPrimitive: (value) => Object.values(BOXES).some((isBox) => isBox(value)),
  /** @param {unknown} value */
  isCryptoKey: (value) => tagOf(value) === "CryptoKey",
  /** @param {unknown} value */
  isKeyObject: (value) => tagOf(value) === "KeyObject",
  /** @param {unknown} value */
  isGeneratorFunction: (value) => /^(Async)?GeneratorFunction$/.test(tagOf(value)),
  /** @param {unknown} value */
  isSharedArrayBuffer: (value) => tagOf(value) === "SharedArrayBuffer",
  /** @param {unknown} value */
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
});
