// Structural equality, as `node:assert` and `node:util` define it.

import { CryptoKey, slotsOf } from "../crypto/subtle/crypto-key.js";
import { URL } from "../web/url.js";
import { viewOf } from "./bytes.js";

/** @param {object} value */
const keysOf = (value) =>
  Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));

/** @param {unknown} left @param {unknown} right */
// oxlint-disable-next-line eqeqeq -- this is what loose equality means
export const isLooselyEqual = (left, right) => left == right || Object.is(left, right);

/**
 * What a built-in object holds outside its enumerable properties.
 * @param {any} value
 */
function innerValues(value) {
  if (Array.isArray(value)) return [value.length];
  if (value instanceof RegExp || value instanceof URL) return [String(value)];
  if (value instanceof CryptoKey) return [slotsOf(value)];
  if (value instanceof Error) return [value.name, value.message, value.cause];
  if (value instanceof ArrayBuffer || value instanceof DataView) return [viewOf(value).toHex()];
  return [Date, Number, String, Boolean, BigInt].some((type) => value instanceof type) ? [value.valueOf()] : [];
}

/**
 * @param {any} left @param {any} right @param {boolean} strict
 * @param {[object, object][]} parents The pairs being compared, which a cycle takes to be equal.
 * @returns {boolean}
 */
export function isDeepEqual(left, right, strict, parents = []) {
  const [isLeftObject, isRightObject] = [left, right].map((value) => typeof value === "object" && value !== null);
  if (Object.is(left, right)) return true;
  if (!isLeftObject || !isRightObject) return !strict && !isLeftObject && !isRightObject && isLooselyEqual(left, right);
  if (strict && Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;
  if (Object.prototype.toString.call(left) !== Object.prototype.toString.call(right)) return false;
  if ([WeakMap, WeakSet, Promise].some((type) => left instanceof type)) return false;
  if (left[Symbol.toStringTag] === "KeyObject") return left.equals(right);
  if (parents.some((pair) => pair[0] === left && pair[1] === right)) return true;

  /** @type {[object, object][]} */
  const path = [...parents, [left, right]];
  /** @type {(one: unknown, other: unknown) => boolean} */
  const isSame = (one, other) => isDeepEqual(one, other, strict, path);
  const [keys, otherKeys, otherValues] = [keysOf(left), new Set(keysOf(right)), innerValues(right)];
  if (keys.length !== otherKeys.size || !keys.every((key) => otherKeys.has(key) && isSame(left[key], right[key])))
    return false;
  if (!innerValues(left).every((value, index) => isSame(value, otherValues[index]))) return false;
  if (!(left instanceof Map || left instanceof Set)) return true;

  const unmatched = [...right];
  for (const item of left) {
    const match = unmatched.findIndex((other) => isSame(item, other));
    if (match < 0) return false;
    unmatched.splice(match, 1);
  }
  return unmatched.length === 0;
}
