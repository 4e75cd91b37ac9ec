// From the options of `DateTimeFormat` to a pattern, and back.

import { unsupported } from "../core/errors.js";
import { Skeletons } from "./date-skeletons.js";
import { fieldsOf, replaceFields } from "./date-symbols.js";
import { ask, cldr, remembered } from "./host.js";
import { fill } from "./parts.js";

/** @typedef {import("./options.js").Options} Options */

/**
 * The field for each value of each option, in the order in which ECMA-402 reads them.
 * @type {Record<string, Record<string, string>>}
 */
export const COMPONENTS = {
  weekday: { narrow: "EEEEE", short: "EEE", long: "EEEE" },
  era: { narrow: "GGGGG", short: "GGG", long: "GGGG" },
  year: { "2-digit": "yy", numeric: "y" },
  month: { "2-digit": "MM", numeric: "M", narrow: "MMMMM", short: "MMM", long: "MMMM" },
  day: { "2-digit": "dd", numeric: "d" },
  dayPeriod: { narrow: "BBBBB", short: "B", long: "BBBB" },
  hour: { "2-digit": "hh", numeric: "h" },
  minute: { "2-digit": "mm", numeric: "m" },
  second: { "2-digit": "ss", numeric: "s" },
  fractionalSecondDigits: { 1: "S", 2: "SS", 3: "SSS" },
  timeZoneName: {
    short: "z",
    long: "zzzz",
    shortOffset: "O",
    longOffset: "OOOO",
    shortGeneric: "v",
    longGeneric: "vvvv",
  },
};

/** @type {Record<string, string>} */
export const HOUR_SYMBOLS = { h11: "K", h12: "h", h23: "H", h24: "k" };

/**
 * Lays ICU4X's date patterns for another calendar over the Gregorian ones, whose times are the same.
 * @param {any} gregorian @param {string} locale @param {string} calendar
 */
function withCalendar(gregorian, locale, calendar) {
  /** @type {Record<string, string[]>} */
  const bySet = ask("calendar_patterns", { locale, calendar });
  const [long, medium, short] = bySet.ymd;
  const available = Object.entries(gregorian.available).filter(([skeleton]) => !/[GyMd]/.test(skeleton));
  for (const patterns of Object.values(bySet))
    available.push(...patterns.map((each) => /** @type {[string, string]} */ ([each, each])));
  return { ...gregorian, date: { full: bySet.ymde[0], long, medium, short }, available: Object.fromEntries(available) };
}

/** The key is a locale and a calendar, with a space between them. */
export const skeletonsOf = remembered((key) => {
  const [locale, calendar] = key.split(" ");
  const gregorian = cldr("dates", locale);
  return new Skeletons(calendar === "gregory" ? gregorian : withCalendar(gregorian, locale, calendar));
}, 16);

/** @param {string} pattern @param {string} hourCycle */
export const withHourCycle = (pattern, hourCycle) =>
  replaceFields(pattern, (field, type) => (type === "hour" ? HOUR_SYMBOLS[hourCycle].repeat(field.length) : field));

/**
 * @param {Skeletons} skeletons @param {Options} components @param {string} hourCycle @param {string} decimal
 */
export function patternForComponents(skeletons, components, hourCycle, decimal) {
  const skeleton = Object.entries(components).map(([name, value]) => COMPONENTS[name][value] ?? "");
  const fields = fieldsOf(withHourCycle(skeleton.join(""), hourCycle));
  return withHourCycle(skeletons.bestPattern(fields, decimal), hourCycle);
}

/**
 * @param {Skeletons} skeletons @param {string | undefined} dateStyle @param {string | undefined} timeStyle
 * @param {string} hourCycle
 * @returns {string}
 */
export function patternForStyles(skeletons, dateStyle, timeStyle, hourCycle) {
  const { date, time, joints } = skeletons.patterns;
  if (dateStyle && typeof date[dateStyle] !== "string") throw unsupported(`dateStyle: "${dateStyle}" in this locale`);
  if (!timeStyle) return date[/** @type {string} */ (dateStyle)];
  const pattern = dateStyle ? fill(joints[dateStyle], time[timeStyle], date[dateStyle]) : time[timeStyle];
  const fields = fieldsOf(pattern);
  if (fields.hour[0] === HOUR_SYMBOLS[hourCycle]) return pattern;
  delete fields.dayPeriod;
  fields.hour = withHourCycle(fields.hour, hourCycle);
  return withHourCycle(skeletons.bestPattern(fields, ""), hourCycle);
}

/**
 * The options that describe a pattern, for `resolvedOptions`.
 * @param {string} pattern
 */
export function componentsOf(pattern) {
  const fields = fieldsOf(pattern);
  /** @type {Options} */
  const components = {};
  for (const [name, values] of Object.entries(COMPONENTS)) {
    const field = fields[name];
    if (name === "fractionalSecondDigits") components[name] = fields.fractionalSecond?.length;
    if (!field || field[0] === "a") continue;
    const symbol = name === "timeZoneName" ? field[0] : Object.values(values)[0][0];
    const withWidth = (/** @type {number} */ width) =>
      Object.keys(values).find((key) => values[key] === symbol.repeat(width));
    components[name] = withWidth(field.length) ?? "short";
  }
  return components;
}
