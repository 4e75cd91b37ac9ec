// Finds a locale's pattern for a set of fields, by "Matching Skeletons" of UTS 35.
//
// ICU4X has patterns only for three lengths of each set, which cannot tell German's `9.3.2025` from `09.03.2025`.

import { unsupported } from "../core/errors.js";
import { DATE_TYPES, fieldsOf, isNumeric, pick, replaceFields, TIME_TYPES } from "./date-symbols.js";
import { remembered } from "./host.js";
import { fill } from "./parts.js";

/** @typedef {import("./date-symbols.js").Fields} Fields */
/** @typedef {{fields: Fields, types: string[], pattern: string, isListed: boolean}} Candidate */

const EXTRA_FIELD = 0x10000;
const MISSING_FIELD = 0x1000;
/**
 * How far each symbol is from the usual one of its type.
 * @type {Record<string, number>}
 */
const SYMBOL_DISTANCES = { L: 16, c: 32, e: 16, b: 16, B: 48, K: 16, H: 160, k: 176, O: 16, Z: 16, v: 32 };
/**
 * The names of the types in CLDR's patterns for a field that is appended.
 * @type {Record<string, string>}
 */
const APPENDED = { weekday: "Day-Of-Week", timeZoneName: "Timezone" };
const TYPES_IN_ORDER = [...DATE_TYPES, ...TIME_TYPES];

/**
 * A field's place on a line on which numbers lie far from text, and narrow text nearer to short than to long.
 * @param {string} field
 */
function placeOf(field) {
  const distance = SYMBOL_DISTANCES[field[0]] ?? 0;
  if (isNumeric(field)) return 256 + distance + field.length;
  return -(distance + ([259, 259, 259, 260, 257][field.length - 1] ?? 258));
}

/**
 * Adds what `fields` imply. A 12-hour clock has a day period, and a 24-hour clock has none.
 * @param {Fields} fields
 */
function completed(fields) {
  const clock = fields.hour?.[0];
  if (clock === "h" || clock === "K") fields.dayPeriod ??= "a";
  else if (clock) delete fields.dayPeriod;
  if (fields.minute && fields.fractionalSecond) fields.second ??= "s";
  return fields;
}

/**
 * Of two patterns that lack as many fields, ICU starts from the one with the larger fields.
 * @param {Candidate} candidate
 */
const rankOf = ({ types }) => types.reduce((sum, type) => sum + 2 ** TYPES_IN_ORDER.indexOf(type), 0);

export class Skeletons {
  /** @type {Candidate[]} */
  #candidates = [];

  /** @param {any} patterns An entry of the section `dates`. */
  constructor(patterns) {
    this.patterns = patterns;
    /** @type {Map<string, Candidate>} */
    const bySkeleton = new Map();
    /** @param {string} skeleton @param {string} pattern @param {boolean} isListed */
    const add = (skeleton, pattern, isListed) => {
      const fields = completed(fieldsOf(skeleton));
      const key = Object.values(fields).sort().join("");
      bySkeleton.set(key, { fields, types: Object.keys(fields), pattern, isListed });
    };
    for (const symbol of "GyMEdaHmsSv") add(symbol, symbol, false);
    const shapes = new Set();
    for (const pattern of [...Object.values(patterns.date), ...Object.values(patterns.time)]) {
      if (typeof pattern !== "string") continue;
      // Of the styles that differ only in the widths of numbers, the longest counts.
      const shape = Object.values(fieldsOf(pattern)).map((field) => (isNumeric(field) ? field[0] : field));
      if (!shapes.has(shape.sort().join())) add(pattern, pattern, false);
      shapes.add(shape.join());
    }
    // Of two that are equally near, ICU takes the first in this order.
    for (const skeleton of Object.keys(patterns.available).sort()) add(skeleton, patterns.available[skeleton], true);
    this.#candidates = [...bySkeleton.values()];
  }

  /** @param {Fields} wanted */
  #nearest(wanted) {
    const count = Object.keys(wanted).length;
    let [best, least] = [this.#candidates[0], Infinity];
    for (const candidate of this.#candidates) {
      let distance = count * MISSING_FIELD;
      for (const type of candidate.types) {
        const field = wanted[type];
        distance += field ? Math.abs(placeOf(field) - placeOf(candidate.fields[type])) - MISSING_FIELD : EXTRA_FIELD;
        if (!field) break;
      }
      const isNearer = distance < least || (distance === least && rankOf(candidate) < rankOf(best));
      if (isNearer) [best, least] = [candidate, distance];
    }
    return best;
  }

  /**
   * Gives the pattern's fields the widths that are wanted, unless the locale has chosen others for just those.
   * @param {Candidate} candidate @param {Fields} wanted
   */
  #adjusted({ pattern, fields, isListed }, wanted) {
    return replaceFields(pattern, (field, type) => {
      const asked = wanted[type]?.replace(/^E{1,2}$/, "EEE");
      if (!asked || type === "minute" || type === "second") return field;
      const listed = (isListed && fields[type]) || "";
      const isChosen = listed.length === asked.length && isNumeric(asked) === isNumeric(field);
      const keepsWidth = listed !== "" && (isChosen || isNumeric(field) !== isNumeric(listed));
      const symbol = ["year", "month", "weekday", "hour"].includes(type) ? field[0] : asked[0];
      return symbol.repeat(keepsWidth ? field.length : asked.length);
    });
  }

  /**
   * A pattern for the fields of a date or of a time, to which those are appended that no listed pattern has.
   * @param {Fields} wanted @param {string} decimal
   */
  #assembled(wanted, decimal) {
    let pattern = "";
    for (let missing = Object.keys(wanted); missing.length > 0;) {
      if (missing.includes("fractionalSecond") && wanted.second && !missing.includes("second")) {
        pattern = replaceFields(pattern, (field, type) =>
          type === "second" ? field + decimal + wanted.fractionalSecond : field,
        );
        missing = missing.filter((type) => type !== "fractionalSecond");
        continue;
      }
      const found = this.#nearest(pick(wanted, missing));
      const piece = this.#adjusted(found, wanted);
      const last = TYPES_IN_ORDER.findLast((type) => found.types.includes(type)) ?? "";
      pattern = pattern === "" ? piece : this.#appended(pattern, piece, last);
      missing = missing.filter((type) => !found.types.includes(type));
    }
    return pattern;
  }

  /** @param {string} pattern @param {string} piece @param {string} type */
  #appended(pattern, piece, type) {
    const joint = this.patterns.append[APPENDED[type] ?? type[0].toUpperCase() + type.slice(1)];
    if (!joint) throw unsupported(`the date field ${type} beside these others`);
    return fill(joint, pattern, piece, `'${this.patterns.fieldNames[type]}'`);
  }

  /** @param {Fields} fields @param {string} decimal What stands before the fraction of a second. */
  bestPattern(fields, decimal) {
    return this.#known(`${Object.values(fields).join("")} ${decimal}`);
  }

  /** Steps often make the same format again for each date. */
  #known = remembered((key) => {
    const [skeleton, decimal] = key.split(" ");
    return this.#match(completed(fieldsOf(skeleton)), decimal);
  });

  /** @param {Fields} wanted @param {string} decimal */
  #match(wanted, decimal) {
    const whole = this.#nearest(wanted);
    if (whole.types.length === Object.keys(wanted).length) return this.#adjusted(whole, wanted);
    const date = this.#assembled(pick(wanted, DATE_TYPES), decimal);
    const time = this.#assembled(pick(wanted, TIME_TYPES), decimal);
    if (!date || !time) return date || time;
    const width = wanted.month?.length;
    const style = width === 4 ? (wanted.weekday ? "full" : "long") : width === 3 ? "medium" : "short";
    return fill(this.patterns.joints[style], time, date);
  }
}
