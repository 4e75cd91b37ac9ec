// `Intl.DateTimeFormat`.

import { unsupported } from "../core/errors.js";
import {
  COMPONENTS,
  componentsOf,
  HOUR_SYMBOLS,
  patternForComponents,
  patternForStyles,
  skeletonsOf,
} from "./date-patterns.js";
import { DateRanges } from "./date-ranges.js";
import { compile, DateWriter, planFor } from "./date-writer.js";
import { ask, cldr } from "./host.js";
import {
  calendarsOf,
  canonicalList,
  hourCycleOf,
  isNumberingSystem,
  numberingSystemOf,
  numberSymbolsOf,
  resolveLocale,
} from "./locales.js";
import {
  booleanOption,
  checkMatcher,
  coerceOptions,
  defined,
  integerIn,
  keywordOption,
  stringOption,
} from "./options.js";
import { ZONE_ABBREVIATIONS } from "./zone-abbreviations.js";
import { joinParts } from "./parts.js";

/** @typedef {import("./options.js").Options} Options */
/** @typedef {"date" | "time" | "both"} Use Which of `Date`'s methods a format serves. */

export const CALENDARS = ["buddhist", "gregory", "persian"];
/**
 * In other languages, ICU4X's patterns for these calendars are far from Node's.
 * @type {Record<string, string>}
 */
const HOME_LANGUAGES = { buddhist: "th", persian: "fa" };
const OTHER_CALENDARS = /^(chinese|coptic|dangi|ethio(aa|pic)|hebrew|indian|islamic.*|iso8601|japanese|roc)$/;
const STYLES = ["full", "long", "medium", "short"];
const DATE_COMPONENTS = ["weekday", "year", "month", "day"];
const TIME_COMPONENTS = ["dayPeriod", "hour", "minute", "second", "fractionalSecondDigits"];
const MAX_TIME = 8.64e15;

const { now } = Date;

/**
 * The use of the format that is being constructed, which is no argument of the public constructor.
 * @type {Use | undefined}
 */
let pendingUse;

/** @param {Options} options @returns {{timeZone: string, zone: string | number}} */
function readTimeZone(options) {
  const name = stringOption(options, "timeZone");
  if (name === undefined) return { timeZone: "UTC", zone: "UTC" };
  const [, sign, hours, minutes = "00"] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(name) ?? [];
  if (sign) {
    const zone = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
    return { timeZone: `${zone < 0 ? "-" : "+"}${hours}:${minutes}`, zone };
  }
  const timeZone = ask("time_zone", { name: ZONE_ABBREVIATIONS[name.toUpperCase()] ?? name.toWellFormed() });
  if (timeZone === null) throw new RangeError(`Invalid time zone specified: ${name}`);
  return { timeZone, zone: timeZone };
}

/** @param {Options} options */
function readComponents(options) {
  /** @type {Options} */
  const components = Object.create(null);
  for (const [name, values] of Object.entries(COMPONENTS)) {
    const isCount = name === "fractionalSecondDigits";
    const value = isCount ? integerIn(options[name], name, 1, 3) : stringOption(options, name, Object.keys(values));
    if (value !== undefined) components[name] = value;
  }
  return components;
}

/** @param {Options} components @param {Use | undefined} use */
function withDefaults(components, use) {
  const deciding = [...(use === "time" ? [] : DATE_COMPONENTS), ...(use === "date" ? [] : TIME_COMPONENTS)];
  if (deciding.some((name) => name in components)) return components;
  const date = use === "time" ? {} : { year: "numeric", month: "numeric", day: "numeric" };
  const time = use === "time" || use === "both" ? { hour: "numeric", minute: "numeric", second: "numeric" } : {};
  return { ...components, ...date, ...time };
}

/** @param {import("./locales.js").Resolved} locale */
function calendarOf({ keywords, region, data }) {
  const calendar = keywords.ca ?? calendarsOf(region)[0];
  const isAvailable = calendar === "gregory" || HOME_LANGUAGES[calendar] === data.split("-")[0];
  if (!isAvailable) throw unsupported(`the calendar ${calendar} in the locale ${data}`);
  return calendar;
}

/** @param {any} value */
function timeOf(value) {
  const time = +value;
  if (!(Math.abs(time) <= MAX_TIME)) throw new RangeError("Invalid time value");
  return Math.trunc(time);
}

export class DateTimeFormat {
  /** @type {Options} */
  #resolved;
  #pattern;
  #plan;
  #writer;
  #ranges;
  /** @type {((date?: unknown) => string) | undefined} */
  #bound;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const use = pendingUse;
    pendingUse = undefined;
    const requested = canonicalList(locales);
    const options = coerceOptions(given);
    checkMatcher(options);
    const askedCalendar = keywordOption(options, "calendar");
    const askedSystem = keywordOption(options, "numberingSystem");
    const hour12 = booleanOption(options, "hour12");
    const askedCycle = stringOption(options, "hourCycle", Object.keys(HOUR_SYMBOLS));
    const locale = resolveLocale(requested, {
      ca: [askedCalendar, (name) => CALENDARS.includes(name) || OTHER_CALENDARS.test(name)],
      hc: [askedCycle, (name) => hour12 === undefined && Object.hasOwn(HOUR_SYMBOLS, name)],
      nu: [askedSystem, isNumberingSystem],
    });
    const { timeZone, zone } = readTimeZone(options);
    const components = readComponents(options);
    stringOption(options, "formatMatcher", ["basic", "best fit"]);
    const dateStyle = stringOption(options, "dateStyle", STYLES);
    const timeStyle = stringOption(options, "timeStyle", STYLES);
    const [component] = Object.keys(components);
    if ((dateStyle || timeStyle) && component) {
      throw new TypeError(`Can't set option ${component} when ${dateStyle ? "dateStyle" : "timeStyle"} is used`);
    }
    if (use === "date" ? timeStyle : use === "time" && dateStyle) {
      throw new TypeError(`Invalid option : ${use === "date" ? "timeStyle" : "dateStyle"}`);
    }

    const calendar = calendarOf(locale);
    const numberingSystem = numberingSystemOf(locale);
    const localCycle = locale.keywords.hc ?? hourCycleOf(locale.data, locale.region);
    const hourCycle = hour12 === undefined ? localCycle : hour12 ? "h12" : "h23";
    const decimal = components.fractionalSecondDigits ? numberSymbolsOf(locale).decimal : "";
    const skeletons = skeletonsOf(`${locale.data} ${calendar}`);
    this.#pattern =
      dateStyle || timeStyle
        ? patternForStyles(skeletons, dateStyle, timeStyle, hourCycle)
        : patternForComponents(skeletons, withDefaults(components, use), hourCycle, decimal);
    this.#plan = planFor(compile(this.#pattern));
    this.#writer = new DateWriter(locale.data, calendar, numberingSystem, zone);
    this.#ranges = () => new DateRanges(skeletons, cldr("intervals", locale.data), this.#pattern, hourCycle, decimal);
    const hasHour = this.#plan.tokens.some(({ field }) => field?.[0] === HOUR_SYMBOLS[hourCycle]);
    const clock = hasHour ? { hourCycle, hour12: hourCycle === "h11" || hourCycle === "h12" } : {};
    this.#resolved = { locale: locale.tag, calendar, numberingSystem, timeZone, ...clock, dateStyle, timeStyle };
  }

  /** @param {unknown} date */
  #parts(date) {
    return this.#writer.parts(this.#plan, date === undefined ? now() : timeOf(date));
  }

  /** @param {unknown} startDate @param {unknown} endDate */
  #rangeParts(startDate, endDate) {
    if (startDate === undefined || endDate === undefined) throw new TypeError("a range needs a start and an end");
    const [start, end] = [startDate, endDate].map(timeOf);
    const { calendar } = this.#resolved;
    if (calendar !== "gregory") throw unsupported(`a range of dates in the calendar ${calendar}`);
    const parts = this.#ranges().parts(this.#writer, start, end);
    return parts ?? this.#parts(start).map((part) => ({ ...part, source: "shared" }));
  }

  get format() {
    return (this.#bound ??= (date) => joinParts(this.#parts(date)));
  }

  /** @param {unknown} date */
  formatToParts(date) {
    return this.#parts(date);
  }

  /** @param {unknown} start @param {unknown} end */
  formatRange(start, end) {
    return joinParts(this.#rangeParts(start, end));
  }

  /** @param {unknown} start @param {unknown} end */
  formatRangeToParts(start, end) {
    return this.#rangeParts(start, end);
  }

  resolvedOptions() {
    const { dateStyle, timeStyle } = this.#resolved;
    return defined(dateStyle || timeStyle ? this.#resolved : { ...this.#resolved, ...componentsOf(this.#pattern) });
  }
}

/** @param {Use} use @param {unknown} locales @param {unknown} options */
export function formatFor(use, locales, options) {
  pendingUse = use;
  return new DateTimeFormat(locales, options);
}
