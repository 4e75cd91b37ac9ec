// The name of a time zone at some time. ICU4X finds it, and these rules make it the one that Node gives.

import { cldr } from "./host.js";
import { fill } from "./parts.js";

const HALF_A_YEAR = 184 * 86_400_000;
const MAX_TIME = 8.64e15;

/**
 * Such as "GMT+5:30".
 * @param {{offset: string, hours: string}} patterns @param {number} offset In seconds. @param {boolean} isLong
 */
function offsetName(patterns, offset, isLong) {
  const [, sign, separator, end] = /^(.*?)H+(.*?)mm(.*)$/s.exec(patterns.hours.split(";")[offset < 0 ? 1 : 0]) ?? [];
  const total = Math.abs(offset);
  const numbers = [Math.trunc(total / 3600), Math.trunc(total / 60) % 60, total % 60];
  const count = numbers[2] ? 3 : isLong || numbers[1] ? 2 : 1;
  const texts = numbers.slice(0, count).map((number, index) => `${number}`.padStart(isLong || index > 0 ? 2 : 1, "0"));
  return fill(patterns.offset, sign + texts.join(separator) + (count > 1 ? end : ""));
}

/**
 * @param {string} field @param {number} time @param {string} locale @param {string | number} zone
 * @param {(fields: string[], time: number) => string[]} texts The host's text for each field, and then the offset.
 * @returns {string}
 */
export function zoneName(field, time, locale, zone, texts) {
  const patterns = cldr("zones", locale);
  const isLong = field.length === 4;
  const [name, fallback, offset] = texts([field, isLong ? "OOOO" : "O"], time);
  if (field === "z" && zone === "UTC" && patterns.utc) return patterns.utc;
  // ICU4X files London under British time all year, which has no short name in winter.
  if (field === "z" && zone === "Europe/London" && offset === "0" && patterns.gmt) return patterns.gmt;
  if (name === fallback || (field[0] === "v" && zone === "UTC")) return offsetName(patterns, Number(offset), isLong);
  if (field[0] !== "v") return name;
  // A zone without summer time goes by its standard name.
  const others = [time - HALF_A_YEAR, time + HALF_A_YEAR].filter((other) => Math.abs(other) <= MAX_TIME);
  if (others.some((other) => texts([], other)[0] !== offset)) return name;
  const [standard] = texts(["z".repeat(field.length)], time);
  return standard === fallback ? name : standard;
}
