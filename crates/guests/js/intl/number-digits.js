// The options for digits and rounding, which `NumberFormat` and `PluralRules` share.

import { integerIn, stringOption } from "./options.js";

/** @typedef {import("./options.js").Options} Options */

export const NOTATIONS = ["standard", "scientific", "engineering", "compact"];
const INCREMENTS = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];
const MODES = ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];
const DECIMAL = /^([+-]?)(\d*)\.?(\d*)(e[+-]?\d+)?$/i;

/**
 * @param {unknown} fewestGiven @param {unknown} mostGiven @param {number[]} defaults
 * @returns {number[]}
 */
function fractionDigits(fewestGiven, mostGiven, [fewestDefault, mostDefault]) {
  const fewest = integerIn(fewestGiven, "minimumFractionDigits", 0, 100);
  const most = integerIn(mostGiven, "maximumFractionDigits", 0, 100);
  if (fewest > most) throw new RangeError("maximumFractionDigits value is out of range.");
  return [fewest ?? Math.min(fewestDefault, most ?? fewestDefault), most ?? Math.max(mostDefault, fewest ?? 0)];
}

/** @param {unknown} fewestGiven @param {unknown} mostGiven @returns {number[]} */
function significantDigits(fewestGiven, mostGiven) {
  const fewest = integerIn(fewestGiven, "minimumSignificantDigits", 1, 21, 1);
  return [fewest, integerIn(mostGiven, "maximumSignificantDigits", fewest, 21, 21)];
}

/**
 * Gives `counts` and `rounding` for `resolvedOptions`, and `digits` for the host.
 * @param {Options} options @param {number} fewestPlaces @param {number} mostPlaces @param {string} notation
 */
export function readDigits(options, fewestPlaces, mostPlaces, notation) {
  const integer = integerIn(options.minimumIntegerDigits, "minimumIntegerDigits", 1, 21, 1);
  const { minimumFractionDigits, maximumFractionDigits, minimumSignificantDigits, maximumSignificantDigits } = options;
  const increment = integerIn(options.roundingIncrement, "roundingIncrement", 1, 5000, 1);
  if (!INCREMENTS.includes(increment)) throw new RangeError("roundingIncrement value is out of range.");
  const mode = stringOption(options, "roundingMode", MODES, "halfExpand");
  let priority = stringOption(options, "roundingPriority", ["auto", "morePrecision", "lessPrecision"], "auto");
  const trailingZeroDisplay = stringOption(options, "trailingZeroDisplay", ["auto", "stripIfInteger"], "auto");

  const hasSignificant = minimumSignificantDigits !== undefined || maximumSignificantDigits !== undefined;
  const hasFraction = minimumFractionDigits !== undefined || maximumFractionDigits !== undefined;
  let fraction, significant;
  if (priority !== "auto" || hasSignificant) {
    significant = significantDigits(minimumSignificantDigits, maximumSignificantDigits);
  }
  if (priority !== "auto" || (!hasSignificant && (hasFraction || notation !== "compact"))) {
    const defaults = [fewestPlaces, increment === 1 ? mostPlaces : fewestPlaces];
    fraction = fractionDigits(minimumFractionDigits, maximumFractionDigits, defaults);
  }
  if (!fraction && !significant) [fraction, significant, priority] = [[0, 0], [1, 2], "morePrecision"];
  if (increment !== 1) {
    if (significant) throw new TypeError("roundingIncrement cannot be used with significant digits");
    if (fraction?.[0] !== fraction?.[1]) throw new RangeError("maximumFractionDigits value is out of range.");
  }
  return {
    counts: {
      minimumIntegerDigits: integer,
      minimumFractionDigits: fraction?.[0],
      maximumFractionDigits: fraction?.[1],
      minimumSignificantDigits: significant?.[0],
      maximumSignificantDigits: significant?.[1],
    },
    rounding: { roundingIncrement: increment, roundingMode: mode, roundingPriority: priority, trailingZeroDisplay },
    digits: {
      integer,
      fraction,
      significant,
      lessPrecision: priority === "lessPrecision",
      increment,
      mode,
      stripIfInteger: trailingZeroDisplay === "stripIfInteger",
    },
  };
}

/** @param {string} notation @param {string} compactDisplay */
export const hostNotation = (notation, compactDisplay) =>
  notation !== "compact" ? notation : compactDisplay === "long" ? "compactLong" : "compactShort";

/** @param {number} number */
export const numberText = (number) => (number === 0 && 1 / number < 0 ? "-0" : `${number}`);

/**
 * A value as the host reads it. A BigInt or a decimal string keeps all its digits.
 * @param {any} value
 * @returns {string}
 */
export function exactText(value) {
  if (typeof value === "number") return numberText(value);
  // `Date`'s method is the language's own conversion to a primitive, for an object that has none.
  const convert = Object(value) === value && (value[Symbol.toPrimitive] ?? Date.prototype[Symbol.toPrimitive]);
  const primitive = convert ? convert.call(value, "number") : value;
  if (typeof primitive === "bigint") return `${primitive}`;
  const number = +primitive;
  if (typeof primitive !== "string" || number === 0 || !Number.isFinite(number)) return numberText(number);
  const [, sign, whole, fraction, exponent = ""] = DECIMAL.exec(primitive.trim()) ?? [];
  if (sign === undefined) return `${BigInt(primitive)}`;
  return `${sign === "-" ? sign : ""}${whole || 0}.${fraction || 0}${exponent}`;
}
