// `Intl.ListFormat`.

import { answerTo, question } from "./host.js";
import { canonicalList, resolveLocale } from "./locales.js";
import { checkMatcher, requireOptions, stringOption, WIDTHS } from "./options.js";
import { joinParts } from "./parts.js";

/** Ends an item's sample. A conjunction can depend on how the next item starts: Spanish has "e" before "i". */
const END = "\0";
const SAMPLE_LENGTH = 64;

/** @param {any} list */
function stringsOf(list = []) {
  const items = [];
  for (const item of list) {
    if (typeof item !== "string") throw new TypeError(`Iterable yielded ${typeof item}, which is not a string`);
    items.push(item);
  }
  return items;
}

export class ListFormat {
  #resolved;
  #data;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = requireOptions(given);
    checkMatcher(options);
    const { tag, data } = resolveLocale(requested);
    const type = stringOption(options, "type", ["conjunction", "disjunction", "unit"], "conjunction");
    this.#resolved = { locale: tag, type, style: stringOption(options, "style", WIDTHS, "long") };
    this.#data = data;
  }

  /**
   * The text before each of up to four items, and after the last.
   * @param {string[]} items
   */
  #literals(items) {
    const samples = items.map((item) => `${item.slice(0, SAMPLE_LENGTH).replaceAll(END, "").toWellFormed()} `);
    const { type: kind, style } = this.#resolved;
    const text = answerTo(
      question("list", { locale: this.#data, kind, style, items: samples.map((each) => each + END) }),
    );
    return text.split(END).map((piece, index) => piece.slice(0, piece.length - (samples[index]?.length ?? 0)));
  }

  /** @param {unknown} list */
  #parts(list) {
    const items = stringsOf(list);
    const literals = this.#literals(items.length > 4 ? [...items.slice(0, 2), ...items.slice(-2)] : items);
    /** @type {import("./parts.js").Part[]} */
    const parts = [];
    for (let index = 0; index <= items.length; index++) {
      const literal = literals[index < 2 ? index : Math.max(2, literals.length - 1 - (items.length - index))];
      if (literal) parts.push({ type: "literal", value: literal });
      if (index < items.length) parts.push({ type: "element", value: items[index] });
    }
    return parts;
  }

  /** @param {unknown} list */
  format(list) {
    return joinParts(this.#parts(list));
  }

  /** @param {unknown} list */
  formatToParts(list) {
    return this.#parts(list);
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
