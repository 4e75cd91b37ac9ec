// `Intl.DurationFormat`, which ECMA-402 defines through `NumberFormat` and `ListFormat`.

import { cldr } from "./host.js";
import { ListFormat } from "./list-format.js";
import { canonicalList, isNumberingSystem, numberingSystemOf, resolveLocale } from "./locales.js";
import { NumberFormat } from "./number-format.js";
import { checkMatcher, defined, integerIn, keywordOption, requireOptions, stringOption, WIDTHS } from "./options.js";
import { joinParts } from "./parts.js";

/** @typedef {import("./options.js").Options} Options */
/** @typedef {import("./parts.js").Part} Part */

const UNITS = "years months weeks days hours minutes seconds milliseconds microseconds nanoseconds".split(" ");
const [DAYS, HOURS, MINUTES, SECONDS] = [3, 4, 5, 6];
/** Of each unit from days on. */
const NANOSECONDS = [86_400e9, 3600e9, 60e9, 1e9, 1e6, 1e3, 1];

/** @param {string | undefined} style */
const isNumeric = (style) => style === "numeric" || style === "2-digit";

/**
 * The style and display of each unit.
 * @param {Options} options @param {string} baseStyle
 */
function readUnits(options, baseStyle) {
  /** @type {Options} */
  const chosen = {};
  for (const [index, unit] of UNITS.entries()) {
    const followsNumeric = isNumeric(chosen[UNITS[index - 1]]);
    const isOnClock = index >= HOURS && index <= SECONDS;
    const given = stringOption(options, unit, [
      ...WIDTHS,
      ...(index >= HOURS ? ["numeric"] : []),
      ...(isOnClock ? ["2-digit"] : []),
    ]);
    const isDigital = baseStyle === "digital";
    const style =
      given ?? (followsNumeric || (isDigital && index >= HOURS) ? "numeric" : isDigital ? "short" : baseStyle);
    const isFraction = index > SECONDS && style === "numeric";
    const isShown = !isFraction && (given !== undefined || (isOnClock && isNumeric(style)));
    const display = stringOption(options, `${unit}Display`, ["auto", "always"], isShown ? "always" : "auto");
    if ((isFraction && display === "always") || (followsNumeric && !isNumeric(style))) {
      throw new RangeError(`the options for ${unit} do not fit those for the larger units`);
    }
    chosen[unit] = followsNumeric && isOnClock ? "2-digit" : style;
    chosen[`${unit}Display`] = display;
  }
  return chosen;
}

/** @param {number[]} amounts @param {number} from The index of the largest unit to count. */
const nanosecondsOf = (amounts, from) =>
  amounts
    .slice(from)
    .reduce((sum, amount, index) => sum + BigInt(amount) * BigInt(NANOSECONDS[from + index - DAYS]), 0n);

/**
 * The amount of each unit, without a sign.
 * @param {any} duration
 */
function readDuration(duration) {
  if (typeof duration === "string") throw new RangeError("a duration must be an object, such as { hours: 1 }");
  if (Object(duration) !== duration) throw new TypeError("a duration must be an object");
  const signed = UNITS.map(() => 0);
  let isEmpty = true;
  for (const unit of UNITS.toSorted()) {
    const given = duration[unit];
    if (given === undefined) continue;
    isEmpty = false;
    if (!Number.isInteger((signed[UNITS.indexOf(unit)] = +given))) throw new RangeError(`${unit} must be an integer`);
  }
  if (isEmpty) throw new TypeError("a duration must have a unit");
  const isNegative = signed.some((amount) => amount < 0);
  const amounts = signed.map(Math.abs);
  const isTooLong =
    Math.max(...amounts.slice(0, DAYS)) >= 2 ** 32 || nanosecondsOf(amounts, DAYS) >= 2n ** 53n * 10n ** 9n;
  if (isTooLong || (isNegative && signed.some((amount) => amount > 0))) throw new RangeError("Invalid duration");
  return { amounts, isNegative };
}

export class DurationFormat {
  /** @type {Options} */
  #resolved;
  #separator;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = requireOptions(given);
    checkMatcher(options);
    const locale = resolveLocale(requested, { nu: [keywordOption(options, "numberingSystem"), isNumberingSystem] });
    const style = stringOption(options, "style", [...WIDTHS, "digital"], "short");
    this.#resolved = {
      locale: locale.tag,
      numberingSystem: numberingSystemOf(locale),
      style,
      ...readUnits(options, style),
      fractionalDigits: integerIn(options.fractionalDigits, "fractionalDigits", 0, 9),
    };
    this.#separator = /h([^hm]+)m/.exec(cldr("duration", locale.data))?.[1] ?? ":";
  }

  /**
   * The parts of each item of the list. Hours, minutes and seconds in digits are one item.
   * @param {unknown} duration
   */
  #items(duration) {
    const resolved = this.#resolved;
    const { amounts, isNegative } = readDuration(duration);
    const { locale, numberingSystem, fractionalDigits } = resolved;
    /** @type {Part[][]} */
    const items = [];
    let isInClock = false;
    for (const [index, plural] of UNITS.entries()) {
      const unit = plural.slice(0, -1);
      const style = resolved[plural];
      const hasFraction = index >= SECONDS && resolved[UNITS[index + 1]] === "numeric";
      const amount = hasFraction ? nanosecondsOf(amounts, index) : BigInt(amounts[index]);
      const hasSeconds = resolved.secondsDisplay === "always" || nanosecondsOf(amounts, SECONDS) > 0n;
      if (amount > 0n || resolved[`${plural}Display`] === "always" || (index === MINUTES && isInClock && hasSeconds)) {
        const format = new NumberFormat(locale, {
          __proto__: null,
          numberingSystem,
          ...(isNumeric(style) ? { useGrouping: false } : { style: "unit", unit, unitDisplay: style }),
          minimumIntegerDigits: style === "2-digit" ? 2 : 1,
          minimumFractionDigits: hasFraction ? (fractionalDigits ?? 0) : 0,
          maximumFractionDigits: fractionalDigits ?? 9,
          roundingMode: "trunc",
        });
        const sign = isNegative && items.length === 0 ? "-" : "";
        const exponent = hasFraction ? 9 - 3 * (index - SECONDS) : 0;
        const parts = format.formatToParts(`${sign}${amount}e-${exponent}`).map((part) => ({ ...part, unit }));
        if (isInClock) items.at(-1)?.push({ type: "literal", value: this.#separator }, ...parts);
        else items.push(parts);
        isInClock = isNumeric(style);
      }
      if (hasFraction) break;
    }
    return items;
  }

  /** @param {unknown} duration */
  #parts(duration) {
    const items = this.#items(duration);
    const { locale, style } = this.#resolved;
    const list = new ListFormat(locale, {
      __proto__: null,
      type: "unit",
      style: style === "digital" ? "short" : style,
    });
    return list
      .formatToParts(items.map(joinParts))
      .flatMap((part) => (part.type === "element" && items.shift()) || part);
  }

  /** @param {unknown} duration */
  format(duration) {
    return joinParts(this.#parts(duration));
  }

  /** @param {unknown} duration */
  formatToParts(duration) {
    return this.#parts(duration);
  }

  resolvedOptions() {
    return defined(this.#resolved);
  }
}
