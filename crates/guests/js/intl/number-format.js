import { unsupported } from "../core/errors.js";
import { markMissing } from "../support/missing.js";
import { parseDecimal, rounded, shifted, wholeAndFraction } from "./decimal.js";
import { LOCALES } from "./locales.js";
import { chooseLocale, joinParts, readOptions, supportedLocalesOf } from "./options.js";

/**
 * @typedef {import("./options.js").Options} Options
 * @typedef {import("./decimal.js").Decimal} Decimal
 */

/** @type {Record<string, unknown[] | true>} */
const ACCEPTED = {
  numberingSystem: ["latn"],
  style: ["decimal", "percent", "currency"],
  currency: true,
  currencyDisplay: ["symbol", "code"],
  currencySign: ["standard"],
  minimumIntegerDigits: true,
  minimumFractionDigits: true,
  maximumFractionDigits: true,
  minimumSignificantDigits: true,
  maximumSignificantDigits: true,
  useGrouping: [true, false, "auto", "always", "min2"],
  notation: ["standard", "compact"],
  compactDisplay: ["short"],
  signDisplay: ["auto", "always", "never", "exceptZero", "negative"],
  roundingIncrement: [1],
  roundingMode: ["halfExpand"],
  roundingPriority: ["auto"],
  trailingZeroDisplay: ["auto"],
};

const WHOLE_CURRENCIES =
  "AFN ALL BIF CLP COP DJF GNF HUF IDR IQD IRR ISK JPY KMF KPW KRW LAK LBP MGA MMK PKR PYG RWF SLL SOS SYP UGX VND " +
  "VUV XAF XOF XPF YER";
const THOUSANDTH_CURRENCIES = "BHD JOD KWD LYD OMR TND";
const SPACE = { type: "literal", value: "\u00a0" };

/** @param {Options} options @param {string} name @param {number} low @param {number} high */
function integerOption(options, name, low, high) {
  if (options[name] === undefined) return undefined;
  if (!(options[name] >= low && options[name] <= high)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(options[name]);
}

/** @param {Options} options */
function usualFractionDigits({ style, currency, notation }) {
  if (style === "percent") return [0, 0];
  if (style !== "currency" || notation === "compact") return [0, 3];
  return WHOLE_CURRENCIES.includes(currency) ? [0, 0] : THOUSANDTH_CURRENCIES.includes(currency) ? [3, 3] : [2, 2];
}

/** @param {Options} options @returns {Options} */
function precisionOf(options) {
  const fewest = integerOption(options, "minimumSignificantDigits", 1, 21);
  const most = integerOption(options, "maximumSignificantDigits", fewest ?? 1, 21);
  if (fewest || most) return { minimumSignificantDigits: fewest ?? 1, maximumSignificantDigits: most ?? 21 };
  const minimum = integerOption(options, "minimumFractionDigits", 0, 100);
  const maximum = integerOption(options, "maximumFractionDigits", minimum ?? 0, 100);
  const [usualMinimum, usualMaximum] = usualFractionDigits(options);
  if (options.notation === "compact" && minimum === undefined && maximum === undefined) {
    return { minimumFractionDigits: 0, maximumFractionDigits: 0, roundingPriority: "morePrecision" };
  }
  return {
    minimumFractionDigits: minimum ?? Math.min(usualMinimum, maximum ?? usualMinimum),
    maximumFractionDigits: maximum ?? Math.max(usualMaximum, minimum ?? 0),
    roundingPriority: "auto",
  };
}

export class NumberFormat {
  static supportedLocalesOf = supportedLocalesOf;

  #locale;
  /** @type {Options} */
  #options;

  /** @param {unknown} [locales] @param {Options} [given] */
  constructor(locales, given) {
    const tag = chooseLocale(locales);
    const options = readOptions("Intl.NumberFormat", given, ACCEPTED);
    this.#locale = LOCALES[tag];
    if (options.style === "currency") {
      if (options.currency === undefined) throw new TypeError("Currency code is required with currency style.");
      if (!/^[a-z]{3}$/i.test(options.currency)) throw new RangeError(`Invalid currency code : ${options.currency}`);
      options.currency = options.currency.toUpperCase();
    }
    const isCompact = options.notation === "compact";
    if (isCompact && !this.#locale.compactUnits) throw unsupported(`compact notation in ${tag}`);
    this.#options = {
      locale: tag,
      numberingSystem: "latn",
      style: "decimal",
      notation: "standard",
      signDisplay: "auto",
      useGrouping: isCompact ? "min2" : "auto",
      ...options,
      ...precisionOf(options),
      minimumIntegerDigits: integerOption(options, "minimumIntegerDigits", 1, 21) ?? 1,
    };
  }

  /** Bound, so that it can be passed to `map`. */
  get format() {
    return (/** @type {unknown} */ value) => joinParts(this.formatToParts(value));
  }

  /** @param {unknown} value */
  formatToParts(value) {
    const number = Number(value);
    const isExact = typeof value === "bigint" || (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value));
    const isNegative = number < 0 || Object.is(number, -0);
    if (!isExact && !Number.isFinite(number)) {
      const part = Number.isNaN(number) ? { type: "nan", value: "NaN" } : { type: "infinity", value: "∞" };
      return [...this.#sign(isNegative, Number.isNaN(number)), ...this.#withUnit([part])];
    }
    const exact = parseDecimal(`${isExact ? value : number}`.replace(/^-/, ""));
    const { decimal, suffix } = this.#scale(shifted(exact, this.#options.style === "percent" ? 2 : 0));
    const parts = [...this.#digits(decimal), ...(suffix ? [{ type: "compact", value: suffix }] : [])];
    return [...this.#sign(isNegative, decimal.digits === ""), ...this.#withUnit(parts)];
  }

  /** @param {Decimal} decimal */
  #round(decimal) {
    const { maximumSignificantDigits, maximumFractionDigits, roundingPriority } = this.#options;
    const count = maximumSignificantDigits ?? decimal.point + maximumFractionDigits;
    return rounded(decimal, roundingPriority === "morePrecision" ? Math.max(count, 2) : count);
  }

  /** Rounds, in the first of thousands, millions and so on that leaves at most three digits. @param {Decimal} exact */
  #scale(exact) {
    const suffixes = this.#options.notation === "compact" ? (this.#locale.compactUnits ?? []) : [];
    for (let step = 0; ; step++) {
      const decimal = this.#round(shifted(exact, -3 * step));
      if (decimal.point <= 3 || step === suffixes.length) return { decimal, suffix: suffixes[step - 1] };
    }
  }

  /** @param {Decimal} decimal */
  #digits(decimal) {
    const { minimumIntegerDigits, minimumFractionDigits, minimumSignificantDigits, useGrouping } = this.#options;
    const [whole, fraction] = wholeAndFraction(decimal);
    const integer = whole.padStart(minimumIntegerDigits, "0");
    const decimals = fraction.padEnd(
      minimumSignificantDigits ? minimumSignificantDigits - decimal.point : minimumFractionDigits,
      "0",
    );
    const isGrouped = useGrouping === "min2" ? integer.length > 4 : useGrouping;
    const parts = (isGrouped ? integer.split(this.#locale.groupStarts) : [integer]).flatMap((value) => [
      { type: "group", value: this.#locale.group },
      { type: "integer", value },
    ]);
    if (decimals) parts.push({ type: "decimal", value: this.#locale.decimal }, { type: "fraction", value: decimals });
    return parts.slice(1);
  }

  /** @param {boolean} isNegative @param {boolean} isZero */
  #sign(isNegative, isZero) {
    const { signDisplay } = this.#options;
    if (signDisplay === "never" || (isZero && (signDisplay === "exceptZero" || signDisplay === "negative"))) return [];
    if (isNegative) return [{ type: "minusSign", value: this.#locale.minus }];
    return signDisplay === "always" || signDisplay === "exceptZero" ? [{ type: "plusSign", value: "+" }] : [];
  }

  /** @param {{type: string, value: string}[]} parts */
  #withUnit(parts) {
    const { style, currency, currencyDisplay } = this.#options;
    if (style === "decimal") return parts;
    const symbol = (currencyDisplay !== "code" && this.#locale.currencies[currency]) || currency;
    const unit = style === "percent" ? { type: "percentSign", value: "%" } : { type: "currency", value: symbol };
    if (this.#locale.spacesUnits) return [...parts, SPACE, unit];
    if (style === "percent") return [...parts, unit];
    return /\p{S}$/u.test(symbol) || parts[0].type !== "integer" ? [unit, ...parts] : [unit, SPACE, ...parts];
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}

markMissing("Intl.NumberFormat", NumberFormat.prototype, "formatRange formatRangeToParts");
