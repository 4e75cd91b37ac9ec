import { unsupported } from "../core/errors.js";
import { Blob } from "./blob.js";
import { ReadableStream, TransformStream, WritableStream } from "./streams.js";
import { URL, URLSearchParams } from "./url.js";

const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [
  [Function, Promise, WeakMap, WeakSet, WeakRef, Symbol],
  [ReadableStream, TransformStream, WritableStream, URL, URLSearchParams],
].flat();

/** @param {unknown} value @param {{transfer?: unknown[]}} [options] */
export function structuredClone(value, options) {
  const buffers = [...(options?.transfer ?? [])].map(transferable);
  const copy = clone(value, new Map());
  for (const buffer of buffers) buffer.transfer(0);
  return copy;
}

/** @param {unknown} value @param {number} index @param {unknown[]} all */
function transferable(value, index, all) {
  if ([ReadableStream, TransformStream, WritableStream].some((type) => value instanceof type)) {
    throw unsupported("transferring a stream with structuredClone");
  }
  if (value instanceof ArrayBuffer && !value.detached && all.indexOf(value) === index) return value;
  throw new DOMException("only an ArrayBuffer can be transferred, and only once", "DataCloneError");
}

/** @param {any} value @param {Map<object, unknown>} copies @returns {any} */
function clone(value, copies) {
  if (typeof value !== "symbol" && Object(value) !== value) return value;
  if (copies.has(value)) return copies.get(value);
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  const builtIn = isPlain ? undefined : shellOf(value, copies);
  const copy = builtIn ?? (Array.isArray(value) ? Object.assign([], { length: value.length }) : {});
  copies.set(value, copy);
  if (builtIn === undefined) {
    for (const key of Object.keys(value)) define(copy, key, clone(value[key], copies), true);
  } else if (value instanceof Map) {
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
  } else if (value instanceof Set) {
    for (const item of value) copy.add(clone(item, copies));
  } else if (value instanceof Error) {
    define(copy, "stack", value.stack, false);
    if ("cause" in value) define(copy, "cause", clone(value.cause, copies), false);
  }
  return copy;
}

/**
 * Assignment would treat the key `__proto__` specially.
 * @param {object} target @param {string} key @param {unknown} value @param {boolean} enumerable
 */
const define = (target, key, value, enumerable) =>
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });

/**
 * A copy of a built-in object without the values that it holds, or `undefined` for any other object.
 * @param {any} value @param {Map<object, unknown>} copies @returns {any}
 */
function shellOf(value, copies) {
  if (UNCLONEABLE.some((type) => Object(value) instanceof type)) {
    throw new DOMException(`${String(value)} could not be cloned.`, "DataCloneError");
  }
  // A key cannot be changed.
  if (["CryptoKey", "KeyObject"].includes(value[Symbol.toStringTag])) return value;
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof Blob) return value;
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof Error) return new (ERROR_TYPES.find(({ name }) => name === value.name) ?? Error)(value.message);
  if ([Number, String, Boolean, BigInt].some((type) => value instanceof type)) return Object(value.valueOf());
  if (!ArrayBuffer.isView(/** @type {unknown} */ (value))) return undefined;
  const View = Reflect.get(globalThis, value[Symbol.toStringTag]);
  return new View(clone(value.buffer, copies), value.byteOffset, value.length ?? value.byteLength);
}
