// Orders Latin text as the Unicode collation algorithm does: by letters, then accents, then case.
// Other scripts follow Latin, in the order of their code points.

import { chooseLocale, readOptions, supportedLocalesOf } from "./options.js";

/** @typedef {import("./options.js").Options} Options */

/** @type {Record<string, unknown[] | true>} */
const ACCEPTED = {
  usage: ["sort"],
  sensitivity: ["base", "accent", "case", "variant"],
  ignorePunctuation: true,
  collation: ["default"],
  numeric: true,
  caseFirst: ["upper", "lower", "false"],
};

const PUNCTUATION = "\t\n\v\f\r _-–—,;:!¡?¿.·'‘’\"“”„«»()[]{}§¶@*/\\&#%•";
/** Stands for every symbol that is not listed, such as an emoji. */
const OTHER_SYMBOL = "\ufffc";
/** Swedish letters that follow z. Only that locale's keys hold them, since all else is decomposed. */
const SWEDISH_LETTERS = "åäö";
const SYMBOLS = `\`´^¯¨¸°©®+±÷×<=>¬|¦~${OTHER_SYMBOL}¤¢$£¥€`;
const ORDER = `${PUNCTUATION}${SYMBOLS}0123456789abcdefghiıjklmnŋopqĸrstŧuvwxyzþ${SWEDISH_LETTERS}`;
/** Combining marks, in their order. */
const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335";

/**
 * Letters that count as others with an accent, though Unicode does not decompose them.
 * @type {Record<string, string>}
 */
const EQUIVALENTS = {
  æ: "a\u0363e",
  œ: "o\u0363e",
  ß: "s\u0363s",
  ø: "o\u0338",
  ł: "l\u0335",
  đ: "d\u0335",
  ħ: "h\u0335",
  ð: "d\u0363",
};
/** @type {Record<string, string>} */
const SWEDISH = { å: "å", ä: "ä", ö: "ö", æ: "ä\u0363", ø: "ö\u0338", œ: "ö\u0363", ü: "y\u0308", þ: "t\u0363h" };

const MAX_REMEMBERED = 100_000;

const { fromCharCode } = String;

/** @param {string} letter Lower case. @returns {string} */
function weightOf(letter) {
  const rank = ORDER.indexOf(letter);
  if (rank >= 0) return fromCharCode(rank + 1);
  return /[\p{L}\p{N}]/u.test(letter) ? fromCharCode(ORDER.length + 1) + letter : weightOf(OTHER_SYMBOL) + letter;
}

/**
 * A run of digits weighs by its length first.
 * @param {string} run
 */
function numberWeight(run) {
  const digits = run.replace(/^0+(?!$)/, "");
  return weightOf("0") + fromCharCode(digits.length) + digits;
}

/** @typedef {{letters: string, accents: string, cases: string}} Weights */

/**
 * @param {string} unit One character, or a run of digits.
 * @param {Options} options
 * @returns {Weights}
 */
function weigh(unit, { locale, numeric, caseFirst, ignorePunctuation }) {
  const lower = unit.toLowerCase();
  const isNumber = numeric && /^\d/.test(unit);
  const spelling = (locale.startsWith("sv") && SWEDISH[lower]) || EQUIVALENTS[lower] || lower.normalize("NFKD");
  // A variant form, such as a superscript or a no-break space, follows both cases.
  const isVariant = lower.normalize("NFD") !== lower.normalize("NFKD");
  const comesFirst = (lower !== unit) === (caseFirst === "upper");
  const weights = { letters: "", accents: "", cases: "" };
  for (const letter of isNumber ? [unit] : spelling) {
    if (/\p{M}/u.test(letter)) {
      weights.accents += ACCENTS.includes(letter) ? fromCharCode(ACCENTS.indexOf(letter) + 2) : letter;
    } else if (PUNCTUATION.includes(letter) ? !ignorePunctuation : !/[\p{Cc}\p{Cf}]/u.test(letter)) {
      weights.letters += isNumber ? numberWeight(letter) : weightOf(letter);
      weights.accents += "\x01";
      weights.cases += isVariant ? "3" : comesFirst ? "1" : "2";
    }
  }
  return weights;
}

/**
 * Sorting meets each text and character many times.
 * @template T
 * @param {(text: string) => T} compute
 * @returns {(text: string) => T}
 */
function remembered(compute) {
  const known = new Map();
  return (text) => {
    let value = known.get(text);
    if (value === undefined) {
      if (known.size === MAX_REMEMBERED) known.clear();
      known.set(text, (value = compute(text)));
    }
    return value;
  };
}

/**
 * Makes the function that gives each text a key whose order by code units is the order wanted.
 * @param {Options} options
 */
function sortKeys(options) {
  const weightsOf = remembered((unit) => weigh(unit, options));
  const seesAccents = options.sensitivity === "accent" || options.sensitivity === "variant";
  const seesCase = options.sensitivity === "case" || options.sensitivity === "variant";
  return remembered((text) => {
    let [letters, accents, cases] = ["", "", ""];
    for (const unit of options.numeric ? (text.normalize().match(/\d+|./gsu) ?? []) : text.normalize()) {
      const weights = weightsOf(unit);
      letters += weights.letters;
      if (seesAccents) accents += weights.accents;
      if (seesCase) cases += weights.cases;
    }
    return [letters, accents, cases].join("\0");
  });
}

export class Collator {
  static supportedLocalesOf = supportedLocalesOf;

  /** @type {Options} */
  #options;
  #keyOf;

  /** @param {unknown} [locales] @param {Options} [given] */
  constructor(locales, given) {
    this.#options = {
      locale: chooseLocale(locales),
      usage: "sort",
      sensitivity: "variant",
      ignorePunctuation: false,
      collation: "default",
      numeric: false,
      caseFirst: "false",
      ...readOptions("Intl.Collator", given, ACCEPTED),
    };
    this.#keyOf = sortKeys(this.#options);
  }

  /** Bound, so that it can be passed to `sort`. @type {(left: unknown, right: unknown) => number} */
  compare = (left, right) => {
    const first = this.#keyOf(`${left}`);
    const second = this.#keyOf(`${right}`);
    return first < second ? -1 : Number(first > second);
  };

  resolvedOptions() {
    return { ...this.#options };
  }
}
