// `Intl.PluralRules`.

import { answerTo, ask, question } from "./host.js";
import { canonicalList, resolveLocale } from "./locales.js";
import { hostNotation, NOTATIONS, numberText, readDigits } from "./number-digits.js";
import { checkMatcher, coerceOptions, defined, stringOption } from "./options.js";

export class PluralRules {
  #resolved;
  #rounding;
  #format;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = coerceOptions(given);
    checkMatcher(options);
    const { tag, data } = resolveLocale(requested);
    const type = stringOption(options, "type", ["cardinal", "ordinal"], "cardinal");
    const notation = stringOption(options, "notation", NOTATIONS, "standard");
    const display = stringOption(options, "compactDisplay", ["short", "long"], "short");
    const { counts, rounding, digits } = readDigits(options, 0, 3, notation);
    const compactDisplay = notation === "compact" ? display : undefined;
    this.#resolved = { locale: tag, type, notation, compactDisplay, ...counts };
    this.#rounding = rounding;
    this.#format = {
      locale: data,
      digits,
      notation: notation === "compact" ? hostNotation(notation, display) : "standard",
    };
  }

  /** @param {number[]} numbers */
  #select(numbers) {
    const ordinal = this.#resolved.type === "ordinal";
    return answerTo(question("plural", { format: this.#format, ordinal, values: numbers.map(numberText) }));
  }

  /** @param {any} value */
  select(value) {
    return this.#select([+value]);
  }

  /** @param {any} start @param {any} end */
  selectRange(start, end) {
    if (start === undefined || end === undefined) throw new TypeError("a range needs a start and an end");
    const numbers = [+start, +end];
    if (numbers.some(Number.isNaN)) throw new RangeError("a range cannot start or end with NaN");
    return this.#select(numbers);
  }

  resolvedOptions() {
    const ordinal = this.#resolved.type === "ordinal";
    const pluralCategories = ask("plural_categories", { locale: this.#format.locale, ordinal });
    return defined({ ...this.#resolved, pluralCategories, ...this.#rounding });
  }
}
