// `Intl`.

import { defineHidden } from "../support/missing.js";
import { Collator } from "./collator.js";
import { CALENDARS, DateTimeFormat } from "./date-time-format.js";
import { DisplayNames } from "./display-names.js";
import { DurationFormat } from "./duration-format.js";
import { ask } from "./host.js";
import { ListFormat } from "./list-format.js";
import { Locale } from "./locale.js";
import { canonicalList, supportedLocales } from "./locales.js";
import { NumberFormat } from "./number-format.js";
import { PluralRules } from "./plural-rules.js";
import { RelativeTimeFormat } from "./relative-time-format.js";
import { Segmenter } from "./segmenter.js";

/** @param {object} target @param {string} value */
const setTag = (target, value) => Object.defineProperty(target, Symbol.toStringTag, { value, configurable: true });

/**
 * The three oldest constructors work without `new`.
 * @param {new (...values: any[]) => object} Type
 */
function callable(Type) {
  const constructor = new Proxy(Type, { apply: (_, __, values) => new Type(...values) });
  defineHidden(Type.prototype, { constructor });
  return constructor;
}

const services = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  DisplayNames,
  DurationFormat,
  ListFormat,
  NumberFormat: callable(NumberFormat),
  PluralRules,
  RelativeTimeFormat,
  Segmenter,
};

for (const [name, Type] of Object.entries(services)) {
  setTag(Type.prototype, `Intl.${name}`);
  defineHidden(Type, {
    /** @param {unknown} locales @param {unknown} [options] */
    supportedLocalesOf: (locales, options = undefined) => supportedLocales(locales, options),
  });
}
setTag(Locale.prototype, "Intl.Locale");

export const Intl = setTag({}, "Intl");

defineHidden(Intl, {
  ...services,
  Locale,
  /** @param {unknown} locales */
  getCanonicalLocales: (locales) => canonicalList(locales),
  /** @param {unknown} value */
  supportedValuesOf(value) {
    const key = `${value}`;
    const values = key === "calendar" ? [...CALENDARS] : ask("supported_values", { key: key.toWellFormed() });
    if (values === null) throw new RangeError(`Invalid key : ${key}`);
    return values;
  },
});
