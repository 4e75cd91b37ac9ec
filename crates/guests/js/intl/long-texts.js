// Compares texts that are too long for one sort key.
//
// Both are cut into windows that have the same letters. The first difference in letters decides. Without one, the first
// in accents does, and then the first in case.

/** In UTF-16 code units. Most comparisons end in the first windows. */
const WINDOW = 8192;
/** No contraction, such as the Czech "ch", is longer. */
const CONTEXT = 8;
/** A sort key has a part for letters, and then one each for accents and case. */
const LEVEL_SEPARATOR = "\x01";
const ACCENTS = 1;
/** Marks, and the second half of a surrogate pair. */
const CONTINUATION = /^[\p{M}\udc00-\udfff]/u;

/** @param {string} first @param {string} second */
export const order = (first, second) => (first < second ? -1 : Number(first > second));

/** @typedef {{sortKey: (text: string) => string, numeric: boolean}} Collation */

/** What has not been compared of one text, and a window on its start. */
class Rest {
  #text;
  #collation;
  #end = 0;
  /** The parts of the window's sort key. */
  levels = [""];

  /** @param {string} text @param {Collation} collation */
  constructor(text, collation) {
    this.#text = text;
    this.#collation = collation;
  }

  get letters() {
    return this.levels[0];
  }

  get isWindowEmpty() {
    return this.#end === 0;
  }

  get isWindowLast() {
    return this.#end === this.#text.length;
  }

  nextWindow() {
    this.#text = this.#text.slice(this.#end);
    this.#cutBefore(Math.min(WINDOW, this.#text.length));
  }

  /** Makes the window the longest one that has no more than `letters`, with which it starts. @param {string} letters */
  shrinkTo(letters) {
    let [fits, exceeds] = [0, this.#end];
    while (exceeds - fits > 1) {
      const middle = (fits + exceeds) >> 1;
      this.#cutBefore(middle);
      if (letters.startsWith(this.letters)) fits = middle;
      else exceeds = middle;
    }
    this.#cutBefore(fits);
  }

  /** @param {number} limit */
  #cutBefore(limit) {
    this.#end = limit;
    while (!this.#isBoundary(this.#end)) this.#end--;
    this.levels = this.#levelsOf(0, this.#end);
  }

  /** Whether what lies before `index` sorts the same without what follows. @param {number} index */
  #isBoundary(index) {
    if (index === 0 || index === this.#text.length) return true;
    const [start, end] = [Math.max(0, index - CONTEXT), index + CONTEXT];
    const [before, after] = [this.#text.slice(start, index), this.#text.slice(index, end)];
    if (CONTINUATION.test(after)) return false;
    if (this.#collation.numeric && /\p{Nd}$/u.test(before) && /^\p{Nd}/u.test(after)) return false;
    return this.#levelsOf(start, end)[0].startsWith(this.#levelsOf(start, index)[0]);
  }

  /** @param {number} start @param {number} end */
  #levelsOf(start, end) {
    return this.#collation.sortKey(this.#text.slice(start, end)).split(LEVEL_SEPARATOR);
  }
}

/**
 * Gives both windows the same letters, or else the order of the texts.
 * @param {Rest} left @param {Rest} right
 */
function align(left, right) {
  let sign = order(left.letters, right.letters);
  while (sign !== 0) {
    const [lesser, greater] = sign < 0 ? [left, right] : [right, left];
    if (lesser.isWindowLast || !greater.letters.startsWith(lesser.letters)) break;
    greater.shrinkTo(lesser.letters);
    sign = order(left.letters, right.letters);
  }
  return sign;
}

/** @param {string} leftText @param {string} rightText @param {Collation} collation */
export function compareLongTexts(leftText, rightText, collation) {
  if (leftText === rightText) return 0;
  const [left, right] = [new Rest(leftText, collation), new Rest(rightText, collation)];
  // In Canadian French, the last difference in accents decides.
  const readsAccentsBackwards = collation.sortKey("côte") < collation.sortKey("coté");
  /** For each level, the difference that decides. @type {number[]} */
  const signs = [];
  do {
    left.nextWindow();
    right.nextWindow();
    const sign = align(left, right);
    if (sign !== 0) return sign;
    if (left.isWindowEmpty && right.isWindowEmpty) {
      throw new RangeError(`in a long text, a number or a letter with its marks may have ${WINDOW} code units`);
    }
    left.levels.forEach((part, level) => {
      const here = order(part, right.levels[level]);
      signs[level] = level === ACCENTS && readsAccentsBackwards ? here || signs[level] : signs[level] || here;
    });
  } while (!(left.isWindowLast && right.isWindowLast));
  return signs.find(Boolean) ?? 0;
}
