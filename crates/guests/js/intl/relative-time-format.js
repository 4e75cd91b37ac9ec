// `Intl.RelativeTimeFormat`.

import { ask } from "./host.js";
import { canonicalList, isNumberingSystem, numberingSystemOf, resolveLocale } from "./locales.js";
import { numberText, readDigits } from "./number-digits.js";
import { checkMatcher, coerceOptions, keywordOption, stringOption, WIDTHS } from "./options.js";
import { joinParts } from "./parts.js";

export class RelativeTimeFormat {
  #resolved;
  #format;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = coerceOptions(given);
    checkMatcher(options);
    const locale = resolveLocale(requested, { nu: [keywordOption(options, "numberingSystem"), isNumberingSystem] });
    const style = stringOption(options, "style", WIDTHS, "long");
    const numeric = stringOption(options, "numeric", ["always", "auto"], "always");
    const numberingSystem = numberingSystemOf(locale);
    this.#resolved = { locale: locale.tag, style, numeric, numberingSystem };
    const { digits } = readDigits(coerceOptions(undefined), 0, 3, "standard");
    this.#format = { locale: locale.data, numberingSystem, digits, notation: "standard" };
  }

  /** @param {any} value @param {unknown} givenUnit @returns {import("./parts.js").Part[]} */
  #parts(value, givenUnit) {
    const number = +value;
    const unit = `${givenUnit}`.replace(/s$/, "");
    if (!Number.isFinite(number)) throw new RangeError(`Invalid time value: ${number}`);
    const { style, numeric } = this.#resolved;
    const mayBeWord = numeric === "auto" && Number.isInteger(number) && Math.abs(number) <= 2;
    const past = numberText(number).startsWith("-");
    const request = { format: this.#format, unit, style, past, offset: mayBeWord ? number : null };
    const parts = ask("relative_time", request, `${Math.abs(number)}`);
    for (const part of parts) if (part.type !== "literal") part.unit = unit;
    return parts;
  }

  /** @param {unknown} value @param {unknown} unit */
  format(value, unit) {
    return joinParts(this.#parts(value, unit));
  }

  /** @param {unknown} value @param {unknown} unit */
  formatToParts(value, unit) {
    return this.#parts(value, unit);
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
