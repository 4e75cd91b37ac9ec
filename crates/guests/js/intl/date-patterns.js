// Chooses the pattern for a date format's options: a list of fields and the text between them.

import { unsupported } from "../core/errors.js";

/**
 * @typedef {import("./locales.js").Locale} Locale
 * @typedef {import("./options.js").Options} Options
 * @typedef {(string | {type: string, style: any})[]} Pattern
 */

/** @type {Record<string, string>} */
const FIELDS = { E: "weekday", y: "year", M: "month", N: "month", d: "day" };

/** @type {Record<string, Options>} */
const DATE_STYLES = {
  full: { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  long: { year: "numeric", month: "long", day: "numeric" },
  medium: { year: "numeric", month: "short", day: "numeric" },
};

/** @param {string} text @param {(type: string, written: string) => string} styleOf @returns {Pattern} */
const expand = (text, styleOf) =>
  text.split(/(E|y+|M+|N|d+)/).map((piece, index) => {
    const type = FIELDS[piece[0]];
    return index % 2 === 0 ? piece : { type, style: styleOf(type, piece.length > 1 ? "2-digit" : "numeric") };
  });

/** @param {Locale} locale @param {Options} options @returns {Pattern} */
function datePattern(locale, options) {
  if (options.dateStyle) {
    const text = Reflect.get(locale.styles, options.dateStyle);
    return text ? expand(text, (_, written) => written) : datePattern(locale, DATE_STYLES[options.dateStyle]);
  }
  const { weekday, year, month, day } = options;
  const isNumeric = month === "numeric" || month === "2-digit";
  const key = [weekday && "E", year && "y", month && (isNumeric ? "M" : "N"), day && "d"].filter(Boolean).join("");
  const abbreviated = weekday === "short" && month === "short" && locale.abbreviatedDates[key];
  const text = key.length > 1 ? abbreviated || locale.dates[key] : key;
  // Locales disagree on what a day and a month of different widths mean, except in a plain date.
  if (text === undefined || (isNumeric && day && day !== month && key !== "yMd")) {
    throw unsupported(`a date format with ${JSON.stringify({ weekday, year, month, day })}`);
  }
  const keepsWidths = month === "numeric" && day !== "2-digit";
  return expand(text, (type, written) =>
    keepsWidths && (type === "month" || type === "day") ? written : options[type],
  );
}

/** @param {Locale} locale @param {Options} options */
function padsHour(locale, options) {
  const { hour, minute, second, timeStyle, timeZoneName, hourCycle } = options;
  const isTwelve = hourCycle === "h11" || hourCycle === "h12";
  if (timeStyle) return !(isTwelve && locale.hasTwelveHours);
  if (hour === "2-digit" || isTwelve) return hour === "2-digit";
  if (locale.hasTwelveHours || (timeZoneName && !second) || isWeekdayAndTime(options)) return true;
  if (hourCycle === "h24") throw unsupported('a numeric hour with hourCycle: "h24" in this locale');
  if (timeZoneName?.endsWith("Offset")) return minute === "numeric" && second === "numeric";
  // Where 24 hours are usual, a numeric hour has two digits unless all that follows is asked to have two.
  return !timeZoneName && (minute !== "2-digit" || second === "numeric");
}

/**
 * A weekday with a plain time has a pattern of its own.
 * @param {Options} options
 */
export function isWeekdayAndTime(options) {
  const hasOthers = ["year", "month", "day", "fractionalSecondDigits", "timeZoneName"].some((name) => options[name]);
  return Boolean(options.weekday && options.hour && (options.minute || options.hour12)) && !hasOthers;
}

/** @param {Locale} locale @param {Options} options @returns {Pattern} */
function timePattern(locale, options) {
  const { timeStyle, fractionalSecondDigits, hourCycle } = options;
  const styled = {
    hour: true,
    minute: true,
    second: timeStyle !== "short",
    timeZoneName: { full: "long", long: "short" }[String(timeStyle)],
  };
  const { hour, minute, second, timeZoneName } = timeStyle ? styled : options;
  if ((hour && second && !minute) || (fractionalSecondDigits && !second))
    throw unsupported("a time format that skips a field");

  /** @type {Pattern} */
  const pattern = [];
  /** @type {(separator: string, type: string, style?: unknown) => void} */
  const add = (separator, type, style) =>
    void pattern.push(...(pattern.length > 0 ? [separator] : []), { type, style });
  if (hour) add("", "hour", padsHour(locale, options) ? "2-digit" : "numeric");
  if (minute) add(":", "minute", hour || second ? "2-digit" : "numeric");
  if (second) add(":", "second", minute ? "2-digit" : "numeric");
  if (fractionalSecondDigits) add(locale.decimal, "fractionalSecond", fractionalSecondDigits);
  if (hour && (hourCycle === "h11" || hourCycle === "h12")) add(" ", "dayPeriod");
  else if (hour && !minute) pattern.push(locale.hourUnit);
  if (timeZoneName) add(" ", "timeZoneName", timeZoneName);
  return pattern;
}

/** @param {Locale} locale @param {Options} options */
function jointOf({ joints, weekdayJoints }, options) {
  const month = options.dateStyle ? DATE_STYLES[options.dateStyle]?.month : options.month;
  if (month === "long" || month === "short") return month === "long" ? joints.long : joints.short;
  if (!isWeekdayAndTime(options)) return joints.other;
  if (!options.hour12 || options.second) return weekdayJoints.other;
  return options.minute ? weekdayJoints.minute : weekdayJoints.hour;
}

/** @param {Locale} locale @param {Options} options @returns {Pattern} */
export function patternFor(locale, options) {
  const [date, time] = [datePattern(locale, options).filter(Boolean), timePattern(locale, options)];
  const joint = date.length > 0 && time.length > 0 ? jointOf(locale, options) : "";
  /** @type {Pattern} */
  const pattern = [];
  for (const piece of [...date, joint, ...time].filter(Boolean)) {
    pattern.push(typeof piece === "string" && typeof pattern.at(-1) === "string" ? pattern.pop() + piece : piece);
  }
  return pattern;
}
