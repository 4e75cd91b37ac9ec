// `Intl.Locale`.

import { unsupported } from "../core/errors.js";
import { ask, cldr } from "./host.js";
import { calendarsOf, canonicalTag, extensionOf, hourCycleOf, localeTags, lookUp, splitTag, tagOf } from "./locales.js";
import { booleanOption, coerceOptions, defined, keywordOption, stringOption } from "./options.js";

const SUBTAGS = /^(\w+)(?:-([A-Z][a-z]{3}))?(?:-([A-Z]{2}|\d{3})(?=-|$))?(?:-(.*))?$/;
const VARIANTS = /^([a-z\d]{5,8}|\d[a-z\d]{3})(-([a-z\d]{5,8}|\d[a-z\d]{3}))*$/i;
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/** @param {string} base @returns {(string | undefined)[]} The language, script, region and variants. */
const subtagsOf = (base) => /** @type {RegExpExecArray} */ (SUBTAGS.exec(base)).slice(1);

/** @param {import("./options.js").Options} options */
function firstDayOption(options) {
  const day = stringOption(options, "firstDayOfWeek");
  return keywordOption({ firstDayOfWeek: /^[0-7]$/.test(day) ? WEEKDAYS[day] : day }, "firstDayOfWeek");
}

export class Locale {
  #tag;
  #base;
  #keywords;

  /** @param {unknown} tag @param {unknown} [given] */
  constructor(tag, given = undefined) {
    const { base, keywords, others, privateUse } = splitTag(tagOf(tag));
    const options = coerceOptions(given);
    const [language, script, region, variants] = subtagsOf(base);
    const subtags = [
      stringOption(options, "language", /^([a-z]{2,3}|[a-z]{5,8})$/i, language),
      stringOption(options, "script", /^[a-z]{4}$/i, script),
      stringOption(options, "region", /^([a-z]{2}|\d{3})$/i, region),
      stringOption(options, "variants", VARIANTS, variants),
    ];
    const chosen = defined({
      ca: keywordOption(options, "calendar"),
      co: keywordOption(options, "collation"),
      fw: firstDayOption(options),
      hc: stringOption(options, "hourCycle", ["h11", "h12", "h23", "h24"]),
      kf: stringOption(options, "caseFirst", ["upper", "lower", "false"]),
      kn: booleanOption(options, "numeric")?.toString(),
      nu: keywordOption(options, "numberingSystem"),
    });
    const start = [...subtags.filter(Boolean), ...others].join("-");
    this.#tag = canonicalTag(start + extensionOf({ ...keywords, ...chosen }) + privateUse);
    ({ base: this.#base, keywords: this.#keywords } = splitTag(this.#tag));
    localeTags.set(this, this.#tag);
  }

  #info() {
    return ask("locale_info", { locale: this.#tag });
  }

  #likelyRegion() {
    return subtagsOf(this.#info().maximal)[2] ?? "001";
  }

  toString() {
    return this.#tag;
  }

  maximize() {
    return new Locale(this.#info().maximal + this.#tag.slice(this.#base.length));
  }

  minimize() {
    return new Locale(this.#info().minimal + this.#tag.slice(this.#base.length));
  }

  get baseName() {
    return this.#base;
  }

  get language() {
    return subtagsOf(this.#base)[0];
  }

  get script() {
    return subtagsOf(this.#base)[1];
  }

  get region() {
    return subtagsOf(this.#base)[2];
  }

  get variants() {
    return subtagsOf(this.#base)[3];
  }

  get calendar() {
    return this.#keywords.ca;
  }

  get caseFirst() {
    return this.#keywords.kf;
  }

  get collation() {
    return this.#keywords.co;
  }

  get firstDayOfWeek() {
    return this.#keywords.fw;
  }

  get hourCycle() {
    return this.#keywords.hc;
  }

  get numeric() {
    return this.#keywords.kn === "";
  }

  get numberingSystem() {
    return this.#keywords.nu;
  }

  getCalendars() {
    return this.#keywords.ca ? [this.#keywords.ca] : calendarsOf(this.#likelyRegion());
  }

  getCollations() {
    return this.#keywords.co ? [this.#keywords.co] : this.#info().collations;
  }

  getHourCycles() {
    return [this.#keywords.hc ?? hourCycleOf(this.#base, this.#likelyRegion())];
  }

  getNumberingSystems() {
    return [this.#keywords.nu ?? cldr("symbols", lookUp(this.#base)?.data ?? "und").default];
  }

  getTextInfo() {
    return { direction: this.#info().direction };
  }

  getTimeZones() {
    throw unsupported("Intl.Locale's getTimeZones");
  }

  getWeekInfo() {
    return this.#info().week;
  }
}
