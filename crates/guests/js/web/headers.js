import { showAs } from "../core/inspect.js";
import { ENTRIES, Iteration, Pairs, pairsIn } from "./pairs.js";

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

/** @param {unknown} name */
function checkedName(name) {
  if (!TOKEN.test(`${name}`)) throw new TypeError(`"${name}" is an invalid header name`);
  return `${name}`.toLowerCase();
}

/** @param {unknown} name @param {unknown} value */
function checkedValue(name, value) {
  const trimmed = `${value}`.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  // The message leaves the value out, since it is often a credential.
  if (/[\n\r\u0100-\uffff]/.test(trimmed) || trimmed.includes("\0")) {
    throw new TypeError(`the value of the header "${name}" must be one line of Latin-1 text`);
  }
  return trimmed;
}

/** @extends {Iteration<string>} */
export class Headers extends Iteration {
  /** @type {Pairs<string>} */
  #pairs = new Pairs();

  /** @param {unknown} [source] */
  constructor(source) {
    super();
    if (source !== undefined) for (const [name, value] of pairsIn(source)) this.append(name, value);
  }

  /** @param {unknown} name */
  get(name) {
    const key = checkedName(name);
    const values = this.#pairs.valuesOf(key);
    return values.length > 0 ? values.join(key === "cookie" ? "; " : ", ") : null;
  }

  getSetCookie() {
    return this.#pairs.valuesOf("set-cookie");
  }

  /** @param {unknown} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) {
    this.#pairs.list.push([checkedName(name), checkedValue(name, value)]);
  }

  /** @param {unknown} name @param {unknown} value */
  set(name, value) {
    this.#pairs.replace(checkedName(name), checkedValue(name, value));
  }

  /** @param {unknown} name */
  delete(name) {
    this.#pairs.remove(checkedName(name));
  }

  /** @returns {Generator<[string, string]>} */
  *[ENTRIES]() {
    for (const name of new Set(this.#pairs.sorted().map(([key]) => key))) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)]) {
        if (value !== null) yield [name, value];
      }
    }
  }
}

showAs(Headers, (headers) => Object.fromEntries(headers));
