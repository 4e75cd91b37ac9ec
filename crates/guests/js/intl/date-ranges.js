// The span between two times, by "Interval Formats" of UTS 35: what the two share is written once.

import { withHourCycle } from "./date-patterns.js";
import { DATE_TYPES, fieldsOf, isNumeric, pick, replaceFields, TIME_TYPES, TYPES } from "./date-symbols.js";
import { compile, planFor } from "./date-writer.js";
import { fill, mergeLiterals } from "./parts.js";

/** @typedef {import("./date-symbols.js").Fields} Fields */
/** @typedef {import("./parts.js").Part} Part */

/** In what two times can differ, from the greatest to the least. */
const DIFFERENCES = ["G", "y", "M", "d", "a", "H", "m", "s", "S"];

/**
 * The skeleton by which CLDR lists intervals, which has no seconds, and fewer widths and symbols.
 * @param {Fields} fields
 */
function normalized(fields) {
  const { era, year, month, weekday, day, dayPeriod, hour, minute, timeZoneName } = fields;
  const skeleton = [
    era && "G",
    year,
    month && month[0].repeat(month.length < 3 ? 1 : month.length),
    weekday && "E".repeat(weekday.length < 4 ? 1 : weekday.length),
    day && "d",
    dayPeriod?.[0] === "B" ? "B" : "",
    hour && ("hK".includes(hour[0]) ? "h" : "H"),
    minute && "m",
    timeZoneName && timeZoneName[0] !== "O" ? "v" : "",
  ];
  return fieldsOf(skeleton.join(""));
}

export class DateRanges {
  #skeletons;
  #intervals;
  #fields;
  #hourCycle;
  #decimal;

  /**
   * @param {import("./date-skeletons.js").Skeletons} skeletons
   * @param {any} intervals An entry of the section `intervals`.
   * @param {string} pattern @param {string} hourCycle @param {string} decimal
   */
  constructor(skeletons, intervals, pattern, hourCycle, decimal) {
    this.#skeletons = skeletons;
    this.#intervals = intervals;
    this.#fields = fieldsOf(pattern);
    this.#hourCycle = hourCycle;
    this.#decimal = decimal;
  }

  /** @param {Fields} fields */
  #single(fields) {
    return this.#skeletons.bestPattern(fields, this.#decimal);
  }

  /** @param {Fields} fields */
  #twice(fields) {
    const pattern = this.#single(fields);
    return fill(this.#intervals.intervalFormatFallback.replace(/[a-zA-Z]+/g, "'$&'"), pattern, pattern);
  }

  /**
   * The listed pattern for these fields and this difference, with the widths that are wanted.
   * @param {Fields} fields @param {string} difference
   * @returns {string | undefined}
   */
  #listed(fields, difference) {
    const wanted = normalized(fields);
    const types = Object.keys(wanted);
    let [best, least] = ["", Infinity];
    for (const skeleton of Object.keys(this.#intervals)) {
      const listed = fieldsOf(skeleton);
      const hasSameSymbols = types.every((type) => listed[type]?.[0] === wanted[type][0]);
      if (!hasSameSymbols || Object.values(listed).join("") !== skeleton || Object.keys(listed).length > types.length)
        continue;
      let distance = 0;
      for (const type of types) {
        const isAlike = isNumeric(listed[type]) === isNumeric(wanted[type]);
        distance += isAlike ? Math.abs(listed[type].length - wanted[type].length) : 256;
      }
      if (distance < least) [best, least] = [skeleton, distance];
    }
    const patterns = this.#intervals[best] ?? {};
    const byHour = patterns.h ?? patterns.H;
    const pattern =
      difference === "H" ? byHour : difference === "a" ? (patterns.a ?? patterns.B ?? byHour) : patterns[difference];
    const listed = fieldsOf(best);
    return (
      pattern &&
      replaceFields(pattern, (field, type) => {
        if (type === "timeZoneName") return fields[type][0];
        const isWider = field.length === listed[type]?.length && wanted[type].length > field.length;
        return isWider ? field[0].repeat(wanted[type].length) : field;
      })
    );
  }

  /**
   * A pattern in which the fields that repeat are the end's. There is none if the two times read the same.
   * @param {string} difference
   */
  #pattern(difference) {
    const fields = this.#fields;
    const date = pick(fields, DATE_TYPES);
    const time = pick(fields, TIME_TYPES);
    const level = DIFFERENCES.indexOf(difference);
    const isShown = DIFFERENCES.slice(level).some((symbol) => fields[TYPES[symbol]]);
    const hasDate = Object.keys(date).length > 0;
    const hasTime = Object.keys(time).length > 0;
    if (!isShown && !(fields.weekday && level <= DIFFERENCES.indexOf("d"))) return undefined;
    if (level > DIFFERENCES.indexOf("d")) {
      const times = this.#listed(time, difference) ?? this.#twice(time);
      return hasDate ? fill(this.#skeletons.patterns.rangeJoint, times, this.#single(date)) : times;
    }
    // The fields in which the two differ are shown, even if they were not asked for.
    const added = DIFFERENCES.slice(level, DIFFERENCES.indexOf("a")).join("");
    if (hasTime) return this.#twice({ ...fieldsOf(hasDate || level === 0 ? added : "yMd"), ...fields });
    const extended = { ...fieldsOf(date.day ? added : difference), ...date };
    return this.#listed(date, difference) ?? this.#listed(extended, difference) ?? this.#twice(date);
  }

  /**
   * @param {import("./date-writer.js").DateWriter} writer @param {number} start @param {number} end
   * @returns {Part[] | undefined}
   */
  parts(writer, start, end) {
    const [first, second] = [start, end].map((time) => {
      const texts = writer.texts(["G", "y", "M", "d", "H", "m", "s"], time);
      return [...texts.slice(0, 4), Number(texts[4]) < 12, ...texts.slice(4, 7), time];
    });
    const difference = DIFFERENCES.find((_, index) => first[index] !== second[index]);
    const pattern = difference && this.#pattern(difference);
    if (!pattern) return undefined;

    const tokens = compile(withHourCycle(pattern, this.#hourCycle));
    const types = tokens.map(({ field }) => field && TYPES[field[0]]);
    const repeated = [...types.keys()].filter(
      (at) => types[at] && types.indexOf(types[at]) !== types.lastIndexOf(types[at]),
    );
    const split = repeated.find((at) => types.indexOf(types[at]) < at) ?? tokens.length;
    const lastOfStart = repeated.findLast((at) => at < split) ?? -1;
    const lastOfEnd = repeated.at(-1) ?? -1;
    const parts = tokens.flatMap((token, at) => {
      const isInSpan = at < split ? at >= repeated[0] && at <= lastOfStart : at <= lastOfEnd;
      const source = !isInSpan ? "shared" : at < split ? "startRange" : "endRange";
      return writer.parts(planFor([token]), at < split ? start : end).map((part) => ({ ...part, source }));
    });
    return mergeLiterals(parts);
  }
}
