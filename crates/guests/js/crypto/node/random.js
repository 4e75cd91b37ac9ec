import { asBuffer } from "../../support/buffer.js";
import { fillRandom, isBinary, viewOf } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import * as host from "../host.js";
import { integerOf, wrongType } from "./arguments.js";

const RANDOM_INT_LIMIT = 2 ** 48;

/** Node drops a fraction. @param {unknown} count */
const whole = (count) => (typeof count === "number" && count > 0 ? Math.trunc(count) : count);

/** @param {unknown} size */
export const randomBytes = (size) => asBuffer(host.randomBytes(integerOf("size", whole(size))));

/** @param {any} target @param {unknown} [offset] @param {unknown} [size] Both count elements. */
export function randomFillSync(target, offset = 0, size) {
  if (!isBinary(target)) throw wrongType("buf", "an ArrayBuffer or a view of one");
  const bytes = viewOf(target);
  const width = Reflect.get(target, "BYTES_PER_ELEMENT") ?? 1;
  const count = bytes.length / width;
  const start = integerOf("offset", whole(offset), 0, count);
  const end = size === undefined ? count : start + integerOf("size", whole(size), 0, count - start);
  fillRandom(bytes.subarray(start * width, end * width));
  return target;
}

/** @param {any[]} bounds An optional minimum, and a maximum that is excluded. */
export function randomInt(...bounds) {
  const [min, max] = bounds[1] === undefined ? [0, bounds[0]] : bounds;
  const span = max - min;
  if (![min, max].every(Number.isSafeInteger) || span <= 0 || span >= RANDOM_INT_LIMIT) {
    throw codedError(RangeError, "ERR_OUT_OF_RANGE", "randomInt needs integers with 0 < max - min < 2 ** 48");
  }
  // Draws beyond the last whole multiple of the span would favour low numbers.
  for (;;) {
    const draw = host.randomBytes(6).reduce((number, byte) => number * 256 + byte, 0);
    if (draw < RANDOM_INT_LIMIT - (RANDOM_INT_LIMIT % span)) return min + (draw % span);
  }
}
