// Reads locales and options. One that is valid but missing here is refused, never ignored.

import { unsupported } from "../core/errors.js";
import { LOCALES } from "./locales.js";

const DEFAULT_LOCALE = "en-US";

/** @typedef {Record<string, any>} Options */

/** @param {unknown} requested */
const knownTag = (requested) => Object.keys(LOCALES).find((tag) => tag.toLowerCase() === `${requested}`.toLowerCase());

/** @param {unknown} locales */
export const supportedLocalesOf = (locales) => [locales ?? []].flat().flatMap((tag) => knownTag(tag) ?? []);

/**
 * Node has data for every language, and so takes the first of a list.
 * @param {unknown} locales
 */
export function chooseLocale(locales) {
  const [requested = DEFAULT_LOCALE] = [locales].flat();
  const tag = requested === "default" ? DEFAULT_LOCALE : knownTag(requested);
  if (tag !== undefined) return tag;
  if (!/^[a-z]{2,8}(-[a-z\d]{1,8})*$/i.test(`${requested}`)) throw new RangeError(`Invalid language tag: ${requested}`);
  throw unsupported(`the locale ${requested}`);
}

/**
 * The options that are set. `accepted` lists each one's values that work here, or is `true` if all do.
 * @param {string} owner @param {Options | undefined} options @param {Record<string, unknown[] | true>} accepted
 * @returns {Options}
 */
export function readOptions(owner, options, accepted) {
  /** @type {Options} */
  const chosen = {};
  if (options === undefined) return chosen;
  for (const [name, values] of Object.entries(accepted)) {
    const value = options[name];
    if (value === undefined) continue;
    if (values !== true && !values.includes(value)) throw unsupported(`the option ${name}: "${value}" of ${owner}`);
    chosen[name] = value;
  }
  return chosen;
}

/** @param {{value: string}[]} parts */
export const joinParts = (parts) => parts.map(({ value }) => value).join("");
