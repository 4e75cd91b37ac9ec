// Rounds a number's decimal digits, half away from zero. `toFixed` rounds its binary value: 1.005 gives 1.00.

/**
 * The value is 0.`digits` × 10^`point`. The digits have no zeros at either end.
 * @typedef {{digits: string, point: number}} Decimal
 */

/** @param {string} written Unsigned, perhaps with a fraction and an exponent. @returns {Decimal} */
export function parseDecimal(written) {
  const [mantissa, exponent = "0"] = written.split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  return { digits: digits.replace(/0+$/, ""), point: digits ? digits.length - fraction.length + Number(exponent) : 1 };
}

/** @param {Decimal} decimal @param {number} places @returns {Decimal} */
export const shifted = ({ digits, point }, places) => ({ digits, point: digits ? point + places : point });

/** @param {Decimal} decimal @param {number} count How many digits to keep. */
export function rounded(decimal, count) {
  const { digits, point } = decimal;
  if (count >= digits.length) return decimal;
  const kept = count < 0 ? 0n : BigInt(digits.slice(0, count)) + (digits[count] >= "5" ? 1n : 0n);
  return parseDecimal(`${kept}e${point - count}`);
}

/** @param {Decimal} decimal */
export const wholeAndFraction = ({ digits, point }) =>
  point > 0 ? [digits.slice(0, point).padEnd(point, "0"), digits.slice(point)] : ["0", "0".repeat(-point) + digits];
