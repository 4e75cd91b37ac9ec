// `Intl.NumberFormat`.

import { unsupported } from "../core/errors.js";
import { answerTo, ask, cldr, question } from "./host.js";
import { canonicalList, isNumberingSystem, numberingSystemOf, numberSymbolsOf, resolveLocale } from "./locales.js";
import { exactText, hostNotation, NOTATIONS, readDigits } from "./number-digits.js";
import { checkMatcher, coerceOptions, defined, keywordOption, outOfRange, stringOption, WIDTHS } from "./options.js";
import { joinParts } from "./parts.js";
import { isUnit, withUnit } from "./units.js";

/** @typedef {import("./options.js").Options} Options */

/** @param {Options} options @returns {Options} */
function readStyle(options) {
  const style = stringOption(options, "style", ["decimal", "percent", "currency", "unit"], "decimal");
  const currency = stringOption(options, "currency");
  if (currency === undefined) {
    if (style === "currency") throw new TypeError("Currency code is required with currency style.");
  } else if (!/^[a-zA-Z]{3}$/.test(currency)) throw new RangeError(`Invalid currency code : ${currency}`);
  const currencyDisplay = stringOption(
    options,
    "currencyDisplay",
    ["code", "symbol", "narrowSymbol", "name"],
    "symbol",
  );
  const currencySign = stringOption(options, "currencySign", ["standard", "accounting"], "standard");
  const unit = stringOption(options, "unit");
  if (unit === undefined) {
    if (style === "unit") throw new TypeError("Unit is required with unit style.");
  } else if (!isUnit(unit)) throw new RangeError(`Invalid unit argument for Intl.NumberFormat() '${unit}'`);
  const unitDisplay = stringOption(options, "unitDisplay", WIDTHS, "short");
  if (style === "currency") return { style, currency: currency.toUpperCase(), currencyDisplay, currencySign };
  return style === "unit" ? { style, unit, unitDisplay } : { style };
}

/** @param {Options} options @param {string} fallback */
function readGrouping({ useGrouping }, fallback) {
  if (useGrouping === undefined) return fallback;
  if (useGrouping === true) return "always";
  if (!useGrouping) return false;
  const value = `${useGrouping}`;
  if (value === "true" || value === "false") return fallback;
  if (!["min2", "auto", "always"].includes(value)) throw outOfRange("useGrouping", value);
  return value;
}

/** @param {Options} style @param {string} notation @returns {[number, number]} */
function usualPlaces({ style, currency }, notation) {
  if (currency === undefined || notation !== "standard") return [0, style === "percent" ? 0 : 3];
  const places = ask("currency_digits", { currency });
  return [places, places];
}

/**
 * What stands for a currency, unless that is its name.
 * @param {Options} style @param {string} locale
 */
function currencySymbol({ currency, currencyDisplay }, locale) {
  if (currencyDisplay === "name") return undefined;
  const [symbol = currency, narrow = currency] =
    (currencyDisplay !== "code" && cldr("currencies", locale)[currency]) || [];
  const text = currencyDisplay === "narrowSymbol" ? narrow : symbol;
  return { text, startsWithLetter: /^[^\p{S}\p{Z}]/u.test(text), endsWithLetter: /[^\p{S}\p{Z}]$/u.test(text) };
}

export class NumberFormat {
  /** @type {Options} */
  #resolved;
  /** What the host is told. @type {Options} */
  #format;
  #symbols;
  #textQuestion;
  /** @type {((value: unknown) => string) | undefined} */
  #bound;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = coerceOptions(given);
    checkMatcher(options);
    const locale = resolveLocale(requested, { nu: [keywordOption(options, "numberingSystem"), isNumberingSystem] });
    const numberingSystem = numberingSystemOf(locale);
    const style = readStyle(options);
    const notation = stringOption(options, "notation", NOTATIONS, "standard");
    const { counts, rounding, digits } = readDigits(options, ...usualPlaces(style, notation), notation);
    const compactDisplay = stringOption(options, "compactDisplay", ["short", "long"], "short");
    const useGrouping = readGrouping(options, notation === "compact" ? "min2" : "auto");
    const signDisplay = stringOption(
      options,
      "signDisplay",
      ["auto", "never", "always", "exceptZero", "negative"],
      "auto",
    );
    this.#resolved = {
      locale: locale.tag,
      numberingSystem,
      ...style,
      ...counts,
      useGrouping,
      notation,
      compactDisplay: notation === "compact" ? compactDisplay : undefined,
      signDisplay,
      ...rounding,
    };
    const { currency: code, currencyDisplay: display, currencySign } = style;
    this.#symbols = numberSymbolsOf(locale);
    // The unit is written as the style is, unless it is spelt out.
    const hasPercentSign = style.style === "percent" || (style.unit === "percent" && style.unitDisplay !== "long");
    this.#format = {
      locale: locale.data,
      numberingSystem,
      digits,
      // CLDR has no long compact forms beside a currency's symbol.
      notation: hostNotation(notation, code && display !== "name" ? "short" : compactDisplay),
      grouping: useGrouping || "never",
      signDisplay,
      percentSign: hasPercentSign ? this.#symbols.percentSign : undefined,
      scale: style.style === "percent" ? 2 : 0,
      currency: code && { code, symbol: currencySymbol(style, locale.data), accounting: currencySign === "accounting" },
      decimalSeparator: code && this.#symbols.currencyDecimal,
      groupingSeparator: code && this.#symbols.currencyGroup,
      symbol: this.#symbols.exponential,
    };
    this.#textQuestion = question("format_number", { format: this.#format, parts: false });
  }

  /** @param {string} number @returns {import("./parts.js").Part[]} */
  #parts(number) {
    const { nan, infinity, exponential } = this.#symbols;
    const symbol = number === "NaN" ? nan : number.endsWith("Infinity") ? infinity : exponential;
    const answer = ask("format_number", { format: { ...this.#format, symbol }, parts: true }, number);
    const { unit, unitDisplay } = this.#resolved;
    if (!unit) return answer.parts;
    if (!this.#format.percentSign) return withUnit(answer, this.#format.locale, unit, unitDisplay);
    for (const part of answer.parts) if (part.type === "percentSign") part.type = "unit";
    return answer.parts;
  }

  /** @param {string} number */
  #text(number) {
    const isPlain = this.#resolved.unit === undefined && number !== "NaN" && !number.endsWith("Infinity");
    return isPlain ? answerTo(this.#textQuestion, number) : joinParts(this.#parts(number));
  }

  get format() {
    return (this.#bound ??= (value) => this.#text(exactText(value)));
  }

  /** @param {unknown} value */
  formatToParts(value) {
    return this.#parts(exactText(value));
  }

  /** @param {unknown} _start @param {unknown} _end */
  formatRange(_start, _end) {
    throw unsupported("Intl.NumberFormat's formatRange");
  }

  /** @param {unknown} _start @param {unknown} _end */
  formatRangeToParts(_start, _end) {
    throw unsupported("Intl.NumberFormat's formatRangeToParts");
  }

  resolvedOptions() {
    return defined(this.#resolved);
  }
}
