// The ordered list of names and values behind `URLSearchParams`, `FormData` and `Headers`.

/** Not `entries` itself, which a package's subclass may write in terms of `keys`, as node-fetch does. */
export const ENTRIES = Symbol("entries");

/** @template V */
export class Iteration {
  /** @returns {IterableIterator<[string, V]>} */
  [ENTRIES]() {
    throw new TypeError("Illegal invocation");
  }

  entries() {
    return this[ENTRIES]();
  }

  *keys() {
    for (const [name] of this[ENTRIES]()) yield name;
  }

  *values() {
    for (const [, value] of this[ENTRIES]()) yield value;
  }

  /** @param {(value: V, name: string, owner: this) => void} callback @param {unknown} [receiver] */
  forEach(callback, receiver) {
    for (const [name, value] of this[ENTRIES]()) callback.call(receiver, value, name, this);
  }

  [Symbol.iterator]() {
    return this[ENTRIES]();
  }
}

/** @template V */
export class Pairs {
  /** @type {[string, V][]} */
  list = [];

  /** @param {string} name */
  valuesOf(name) {
    return this.list.filter(([known]) => known === name).map(([, value]) => value);
  }

  /** @param {string} name @param {V} [value] Only the pairs with this value, if it is given. */
  remove(name, value) {
    this.list = this.list.filter((pair) => pair[0] !== name || (value !== undefined && pair[1] !== value));
  }

  /**
   * Keeps the place of the first pair of that name.
   * @param {string} name @param {V} value
   */
  replace(name, value) {
    const first = this.list.findIndex(([known]) => known === name);
    this.remove(name);
    this.list.splice(first < 0 ? this.list.length : first, 0, [name, value]);
  }

  sorted() {
    return this.list.toSorted(([left], [right]) => (left < right ? -1 : Number(left > right)));
  }

  /**
   * Sees changes that are made on the way.
   * @returns {Generator<[string, V]>}
   */
  *entries() {
    for (let index = 0; index < this.list.length; index++) yield [...this.list[index]];
  }
}

/**
 * Reads a record, or an iterable of pairs.
 * @param {any} source
 * @returns {unknown[][]}
 */
export function pairsIn(source) {
  if (Object(source) !== source) throw new TypeError("expected an object or a list of pairs");
  const pairs = source[Symbol.iterator] ? Array.from(source, (pair) => [...pair]) : Object.entries(source);
  if (pairs.some((pair) => pair.length !== 2)) throw new TypeError("each pair must hold a name and a value");
  return pairs;
}
