// Units of measure around a formatted number.

import { cldr } from "./host.js";
import { fill, mergeLiterals } from "./parts.js";

/** @typedef {import("./parts.js").Part} Part */

/** @param {string} unit */
export function isUnit(unit) {
  const simple = unit.split("-per-");
  return simple.length <= 2 && simple.every((name) => cldr("values", "unit").includes(name));
}

/** @param {string} locale @param {string} unit @param {string} width @param {string} plural @returns {string} */
function patternOf(locale, unit, width, plural) {
  const units = cldr(`units-${width}`, locale);
  if (units[unit]) return units[unit][plural] ?? units[unit].other;
  const [dividend, divisor] = unit.split("-per-");
  const amount = patternOf(locale, dividend, width, plural);
  if (units[divisor].per) return fill(units[divisor].per, amount);
  return fill(units.per, amount, fill(patternOf(locale, divisor, width, "one"), "").trim());
}

/** @param {string} affix @returns {Part[]} */
function affixParts(affix) {
  const [, before, name, after] = /^([\s\p{Cf}]*)(.*?)([\s\p{Cf}]*)$/su.exec(affix) ?? [];
  return [
    { type: "literal", value: before },
    { type: "unit", value: name },
    { type: "literal", value: after },
  ];
}

/**
 * @param {{parts: Part[], plural: string}} number
 * @param {string} locale @param {string} unit @param {string} width
 */
export function withUnit({ parts, plural }, locale, unit, width) {
  // Some forms have no number, such as the Arabic for two hours.
  const [before, after] = patternOf(locale, unit, width, plural).split("{0}");
  return mergeLiterals([...affixParts(before), ...(after === undefined ? [] : [...parts, ...affixParts(after)])]);
}
