import { markMissing } from "../support/missing.js";
import { isWeekdayAndTime, patternFor } from "./date-patterns.js";
import { LOCALES } from "./locales.js";
import { chooseLocale, joinParts, readOptions, supportedLocalesOf } from "./options.js";
import { zoneAt, zoneName } from "./zones.js";

/** @typedef {import("./options.js").Options} Options */

const NUMERIC = ["numeric", "2-digit"];
const STYLES = ["full", "long", "medium", "short"];

/** @type {Record<string, unknown[] | true>} */
const ACCEPTED = {
  calendar: ["gregory"],
  numberingSystem: ["latn"],
  timeZone: true,
  hourCycle: ["h11", "h12", "h23", "h24"],
  hour12: true,
  weekday: ["long", "short"],
  era: [],
  year: NUMERIC,
  month: [...NUMERIC, "long", "short"],
  day: NUMERIC,
  dayPeriod: [],
  hour: NUMERIC,
  minute: NUMERIC,
  second: NUMERIC,
  fractionalSecondDigits: [1, 2, 3],
  timeZoneName: ["short", "long", "shortOffset", "longOffset"],
  dateStyle: STYLES,
  timeStyle: STYLES,
};

const DATE_FIELDS = ["weekday", "year", "month", "day"];
const TIME_FIELDS = ["hour", "minute", "second", "fractionalSecondDigits"];
const DEFAULT_DATE = { year: "numeric", month: "numeric", day: "numeric" };
const DEFAULT_TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

/** Each use's defaults, and the options that turn them off. */
const USES = {
  format: { defaults: DEFAULT_DATE, unless: [...DATE_FIELDS, ...TIME_FIELDS] },
  both: { defaults: { ...DEFAULT_DATE, ...DEFAULT_TIME }, unless: [...DATE_FIELDS, ...TIME_FIELDS] },
  date: { defaults: DEFAULT_DATE, unless: DATE_FIELDS },
  time: { defaults: DEFAULT_TIME, unless: TIME_FIELDS },
};

/** @param {Options | undefined} given @param {keyof typeof USES} use */
export function withDefaults(given, use) {
  const options = readOptions("Intl.DateTimeFormat", given, ACCEPTED);
  const { defaults, unless } = USES[use];
  if (!options.dateStyle && !options.timeStyle)
    return unless.some((name) => options[name]) ? options : { ...options, ...defaults };
  const conflicts = [
    ...DATE_FIELDS,
    ...TIME_FIELDS,
    "timeZoneName",
    { date: "timeStyle", time: "dateStyle" }[String(use)],
  ];
  const conflict = conflicts.find((name) => name && options[name]);
  if (conflict) throw new TypeError(`the option ${conflict} cannot be used here`);
  return options;
}

/** @param {number} number @param {string} style */
const digits = (number, style) => (style === "2-digit" ? `${number % 100}`.padStart(2, "0") : `${number}`);

export class DateTimeFormat {
  static supportedLocalesOf = supportedLocalesOf;

  #tag;
  /** @type {import("./locales.js").Locale} */
  #locale;
  /** @type {Options} */
  #options;
  #pattern;

  /** @param {unknown} [locales] @param {Options} [given] */
  constructor(locales, given) {
    this.#tag = chooseLocale(locales);
    this.#locale = LOCALES[this.#tag];
    const { timeZone = "UTC", hour12, hourCycle, ...fields } = withDefaults(given, "format");
    const isTwelve = hour12 === undefined ? this.#locale.hasTwelveHours : hour12;
    const cycle = (hour12 === undefined && hourCycle) || (isTwelve ? "h12" : "h23");
    const hours = fields.hour || fields.timeStyle ? { hourCycle: cycle, hour12: cycle.startsWith("h1") } : {};
    this.#options = { timeZone: zoneAt(`${timeZone}`, 0).name, ...hours, ...fields };
    this.#pattern = patternFor(this.#locale, this.#options);
    const standsAlone = DATE_FIELDS.filter((name) => fields[name]).length === 1 && !isWeekdayAndTime(this.#options);
    if (standsAlone) this.#locale = { ...this.#locale, ...this.#locale.alone };
  }

  /** Bound, so that it can be passed to `map`. */
  get format() {
    return (/** @type {unknown} */ date) => joinParts(this.formatToParts(date));
  }

  /** @param {unknown} date */
  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const zone = zoneAt(this.#options.timeZone, time);
    const local = new Date(time + zone.offset_seconds * 1000);
    return this.#pattern.map((piece) => {
      if (typeof piece === "string") return { type: "literal", value: piece };
      const { type, style } = piece;
      const value =
        type === "timeZoneName" ? zoneName(this.#tag, this.#locale, zone, style) : this.#field(type, style, local);
      return { type, value };
    });
  }

  /** @param {string} type @param {any} style @param {Date} local The wall-clock time, as if in UTC. */
  #field(type, style, local) {
    const { months, shortMonths, weekdays, shortWeekdays, dayPeriods } = this.#locale;
    switch (type) {
      case "weekday":
        return (style === "long" ? weekdays : shortWeekdays)[local.getUTCDay()];
      case "year":
        return digits(local.getUTCFullYear() > 0 ? local.getUTCFullYear() : 1 - local.getUTCFullYear(), style);
      case "month":
        if (NUMERIC.includes(style)) return digits(local.getUTCMonth() + 1, style);
        return (style === "long" ? months : shortMonths)[local.getUTCMonth()];
      case "day":
        return digits(local.getUTCDate(), style);
      case "hour": {
        const { hour12, hourCycle } = this.#options;
        const midnight = { h12: 12, h24: 24 }[String(hourCycle)] ?? 0;
        return digits(local.getUTCHours() % (hour12 ? 12 : 24) || midnight, style);
      }
      case "minute":
        return digits(local.getUTCMinutes(), style);
      case "second":
        return digits(local.getUTCSeconds(), style);
      case "fractionalSecond":
        return `${local.getUTCMilliseconds()}`.padStart(3, "0").slice(0, style);
      default:
        return dayPeriods[Number(local.getUTCHours() >= 12)];
    }
  }

  resolvedOptions() {
    /** @type {Options} */
    const resolved = { locale: this.#tag, calendar: "gregory", numberingSystem: "latn", ...this.#options };
    for (const piece of this.#pattern) {
      if (typeof piece !== "string" && piece.type in resolved) resolved[piece.type] = piece.style;
    }
    return resolved;
  }
}

markMissing("Intl.DateTimeFormat", DateTimeFormat.prototype, "formatRange formatRangeToParts");
