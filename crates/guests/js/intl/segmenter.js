// `Intl.Segmenter`. The host gets the text in windows, each from a boundary, and only as far as the caller reads.

import { parse } from "../core/abi.js";
import { answerTo, question } from "./host.js";
import { canonicalList, resolveLocale } from "./locales.js";
import { checkMatcher, requireOptions, stringOption } from "./options.js";

const WINDOW = 2048;
const MAX_WINDOW = 32_768;
/** A boundary this near to a window's end could depend on what follows. */
const MARGIN = 512;
/** ICU4X's own verdict misses words that end in a combining mark, as many in Hindi do. */
const WORD = /[\p{L}\p{Nd}\p{Nl}]|__/u;

class Segments {
  #text;
  #question;
  #hasWords;
  /** Where each segment that is known so far ends. @type {number[]} */
  #ends = [];

  /** @param {string} text @param {string} segmentQuestion @param {boolean} hasWords */
  constructor(text, segmentQuestion, hasWords) {
    this.#text = text;
    this.#question = segmentQuestion;
    this.#hasWords = hasWords;
  }

  /** @param {number} position Of a segment among the others. */
  #startOf(position) {
    return position === 0 ? 0 : this.#ends[position - 1];
  }

  /** @param {number} index Of a code unit in the text. */
  #readPast(index) {
    for (let size = WINDOW, start; (start = this.#startOf(this.#ends.length)) <= index;) {
      if (size > MAX_WINDOW) throw new RangeError(`a segment may have ${MAX_WINDOW - MARGIN} code units`);
      const limit = start + size >= this.#text.length ? size : size - MARGIN;
      /** @type {number[]} */
      const ends = parse(answerTo(this.#question, this.#text.slice(start, start + size).toWellFormed()));
      const certain = ends.filter((end) => end <= limit);
      for (const end of certain) this.#ends.push(start + end);
      size = certain.length > 0 ? WINDOW : size * 4;
    }
  }

  /** @param {number} position */
  #describe(position) {
    const index = this.#startOf(position);
    const segment = this.#text.slice(index, this.#ends[position]);
    const input = this.#text;
    return this.#hasWords ? { segment, index, input, isWordLike: WORD.test(segment) } : { segment, index, input };
  }

  /** @param {any} value */
  containing(value) {
    const { length } = this.#text;
    const index = Math.trunc(+value) || 0;
    if (index < 0 || index >= length) return undefined;
    this.#readPast(index);
    let [low, high] = [0, this.#ends.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#ends[middle] > index) high = middle;
      else low = middle + 1;
    }
    return this.#describe(low);
  }

  *[Symbol.iterator]() {
    for (let position = 0; this.#startOf(position) < this.#text.length; position++) {
      if (position === this.#ends.length) this.#readPast(this.#startOf(position));
      yield this.#describe(position);
    }
  }
}

export class Segmenter {
  #resolved;
  #question;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = requireOptions(given);
    checkMatcher(options);
    const { tag, data } = resolveLocale(requested);
    const granularity = stringOption(options, "granularity", ["grapheme", "word", "sentence"], "grapheme");
    this.#resolved = { locale: tag, granularity };
    this.#question = question("segment", { locale: data, granularity });
  }

  /** @param {unknown} text */
  segment(text) {
    const hasWords = this.#resolved.granularity === "word";
    return new Segments(`${text}`, this.#question, hasWords);
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
