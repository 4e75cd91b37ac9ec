// Reads the usual forms of `date -d`. Times are in milliseconds, and a "wall" time is a local one taken as UTC.

import { Lack } from "../ending.js";
import { UsageError } from "./options.js";

export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
export const DAY = 86_400_000;

/** @param {string[]} names */
const anyOf = (names) => `(${names.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`).join("|")})\\b`;
/** @param {string[]} names @param {string} name */
const indexIn = (names, name) => names.findIndex((known) => known.toLowerCase().startsWith(name));

/** @type {Record<string, ["months" | "days" | "seconds", number]>} */
const UNITS = {
  year: ["months", 12],
  month: ["months", 1],
  fortnight: ["days", 14],
  week: ["days", 7],
  day: ["days", 1],
  hour: ["seconds", 3600],
  minute: ["seconds", 60],
  min: ["seconds", 60],
  second: ["seconds", 1],
  sec: ["seconds", 1],
};
/** @type {Record<string, number>} */
const ORDINALS = { last: -1, this: 0, next: 1, yesterday: -1, today: 0, now: 0, tomorrow: 1 };

/**
 * @typedef {object} Fields
 * @property {number[]} [date] Year, month from 0, and day.
 * @property {number[]} [time] Hours, minutes and seconds.
 * @property {number} [offset] In seconds.
 * @property {[number, number]} [weekday] The day, and which one from now.
 * @property {number} months
 * @property {number} days
 * @property {number} seconds
 */

const OFFSET = String.raw`(?:\s*([-+])(\d\d?)(?::?(\d\d))?(?!\d))?`;

/** @type {[string, (fields: Fields, ...groups: string[]) => unknown][]} */
const ITEMS = [
  [
    String.raw`(\d{4})[-/](\d\d?)[-/](\d\d?)(?:t(?=\d))?`,
    (it, year, month, day) => (it.date = [+year, +month - 1, +day]),
  ],
  [String.raw`(\d\d?)/(\d\d?)/(\d{4})`, (it, month, day, year) => (it.date = [+year, +month - 1, +day])],
  [
    String.raw`(\d\d?)(?::(\d\d)(?::(\d\d(?:\.\d+)?))?|(?=\s*[ap]m))\s*(?:([ap])m\b)?${OFFSET}`,
    (it, hours, minutes = "0", seconds = "0", half, sign, offsetHours, offsetMinutes = "0") => {
      it.time = [half ? (+hours % 12) + (half === "p" ? 12 : 0) : +hours, +minutes, +seconds];
      if (sign) it.offset = Number(`${sign}60`) * (+offsetHours * 60 + +offsetMinutes);
    },
  ],
  [
    String.raw`(last|this|next|[-+]?\s*\d+)?\s*(${Object.keys(UNITS).join("|")})s?\b(\s+ago\b)?`,
    (it, count = "1", unit, ago) => {
      const [field, size] = UNITS[unit];
      it[field] += (ORDINALS[count] ?? Number(count.replace(/\s/g, ""))) * size * (ago ? -1 : 1);
    },
  ],
  [
    String.raw`(\d\d?)[ -]${anyOf(MONTHS)}[ -](\d{4})`,
    (it, day, month, year) => (it.date = [+year, indexIn(MONTHS, month), +day]),
  ],
  [
    String.raw`${anyOf(MONTHS)}\s+(\d\d?)\b,?(?:\s+(\d{4})\b)?`,
    (it, month, day, year) => (it.date = [Number(year), indexIn(MONTHS, month), +day]),
  ],
  [String.raw`(\d{4})(\d\d)(\d\d)\b`, (it, year, month, day) => (it.date = [+year, +month - 1, +day])],
  [String.raw`(?<=:\d\d\b.*)(\d{4})\b`, (it, year) => it.date?.splice(0, 1, +year)],
  [
    String.raw`(?:(last|this|next)\s+)?${anyOf(WEEKDAYS)},?`,
    (it, which = "this", day) => (it.weekday = [indexIn(WEEKDAYS, day), ORDINALS[which]]),
  ],
  [String.raw`(yesterday|today|now|tomorrow)\b`, (it, day) => (it.days += ORDINALS[day])],
  [String.raw`(?:utc|gmt|z)\b`, (it) => (it.offset = 0)],
];

/** @param {string} text */
function fieldsOf(text) {
  /** @type {Fields} */
  const fields = { months: 0, days: 0, seconds: 0 };
  const patterns = ITEMS.map(([source]) => new RegExp(`\\s*${source}`, "iy"));
  const words = text.trim().toLowerCase();
  for (let at = 0; at < words.length;) {
    const matches = patterns.map((pattern) => Object.assign(pattern, { lastIndex: at }).exec(words));
    const item = matches.findIndex(Boolean);
    if (item < 0 && /\d|\b(of|noon|midnight|first|third)\b/.test(words))
      throw new Lack(`the form of the date '${text}'`);
    if (item < 0) throw new UsageError(`invalid date '${text}'`);
    const [whole, ...groups] = /** @type {RegExpExecArray} */ (matches[item]);
    ITEMS[item][1](fields, ...groups);
    at += whole.length;
  }
  return fields;
}

/** @param {string} text @param {number} now @param {(time: number) => number} offsetAt In milliseconds. */
export function parseDate(text, now, offsetAt) {
  if (/^@-?\d+(\.\d+)?$/.test(text.trim())) return 1000 * Number(text.trim().slice(1));
  const { date, time, offset, weekday, months, days, seconds } = fieldsOf(text);
  const wall = new Date(now + (offset === undefined ? offsetAt(now) : 1000 * offset));
  if (date) wall.setUTCFullYear(date[0] || wall.getUTCFullYear(), date[1], date[2]);
  const [hours, minutes, fraction] = time ?? [0, 0, 0];
  if ((date && wall.getUTCMonth() !== date[1]) || hours > 23 || minutes > 59 || fraction >= 60) {
    throw new UsageError(`invalid date '${text}'`);
  }
  if (time || date || weekday || text.trim() === "") wall.setUTCHours(hours, minutes, 0, Math.round(1000 * fraction));
  if (weekday && !date) {
    const [ahead, which] = [(weekday[0] - wall.getUTCDay() + 7) % 7, weekday[1]];
    wall.setUTCDate(wall.getUTCDate() + ahead + 7 * (which - Number(which > 0 && ahead > 0)));
  }
  const local = wall.setUTCMonth(wall.getUTCMonth() + months, wall.getUTCDate() + days);
  if (Number.isNaN(local)) throw new UsageError(`invalid date '${text}'`);
  return local - (offset === undefined ? offsetAt(local - offsetAt(local)) : 1000 * offset) + 1000 * seconds;
}
