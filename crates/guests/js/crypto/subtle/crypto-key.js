import { showAs } from "../../core/inspect.js";

/**
 * @typedef {object} Slots What a key is. A step sees only copies.
 * @property {string} type
 * @property {boolean} extractable
 * @property {any} algorithm
 * @property {string[]} usages
 * @property {any} material The bytes of a secret key, or else a JSON Web Key.
 */

const INTERNAL = Symbol("internal");

/** Throws a `TypeError` for anything but a key. @type {(key: any) => Slots} */
export let slotsOf;

export class CryptoKey {
  #slots;
  /** @type {object | undefined} */
  #algorithm;
  /** @type {string[] | undefined} */
  #usages;

  static {
    slotsOf = (key) => {
      if (Object(key) === key && #slots in key) return key.#slots;
      throw new TypeError("expected a CryptoKey");
    };
  }

  /** @param {symbol} token @param {Slots} slots */
  constructor(token, slots) {
    if (token !== INTERNAL) throw new TypeError("Illegal constructor");
    this.#slots = slots;
  }

  get type() {
    return this.#slots.type;
  }

  get extractable() {
    return this.#slots.extractable;
  }

  get algorithm() {
    const { algorithm } = this.#slots;
    return (this.#algorithm ??= {
      ...algorithm,
      ...(algorithm.hash && { hash: { ...algorithm.hash } }),
      ...(algorithm.publicExponent && { publicExponent: algorithm.publicExponent.slice() }),
    });
  }

  get usages() {
    return (this.#usages ??= [...this.#slots.usages]);
  }
}

showAs(CryptoKey, ({ type, extractable, algorithm, usages }) => ({ type, extractable, algorithm, usages }));

/** @param {Slots} slots */
export function newKey(slots) {
  if (slots.type !== "public" && slots.usages.length === 0) {
    throw new DOMException(`Usages cannot be empty for a ${slots.type} key`, "SyntaxError");
  }
  return new CryptoKey(INTERNAL, slots);
}
