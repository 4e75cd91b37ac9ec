// Language tags, and the choice of a locale from those that a caller asks for.

import { unsupported } from "../core/errors.js";
import { answerTo, ask, cldr, question, remembered } from "./host.js";
import { checkMatcher, coerceOptions } from "./options.js";

const DEFAULT_LOCALE = "en-US";
/** ICU4X refuses languages of five to eight letters, such as the popular `default`. They are well formed. */
const LONG_LANGUAGE = /^[a-z]{5,8}(?=-|$)/i;

/**
 * `tag` is what `resolvedOptions` reports, and `data` is the locale of CLDR that serves it.
 * @typedef {{tag: string, data: string, region: string, keywords: Record<string, string>}} Resolved
 */

/**
 * The tag of each `Intl.Locale`.
 * @type {WeakMap<object, string>}
 */
export const localeTags = new WeakMap();

/** @type {(tag: string) => string} */
export const canonicalTag = remembered((tag) => {
  const language = LONG_LANGUAGE.exec(tag)?.[0];
  if (language) return language.toLowerCase() + canonicalTag(`und${tag.slice(language.length)}`).slice(3);
  return answerTo(question("canonicalize", { locale: tag.toWellFormed() }));
});

/** @param {any} locale */
export function tagOf(locale) {
  if (typeof locale !== "string" && Object(locale) !== locale)
    throw new TypeError("a locale must be a string or an object");
  return localeTags.get(locale) ?? canonicalTag(`${locale}`);
}

/** @param {any} locales @returns {string[]} */
export function canonicalList(locales) {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError("the locales must not be null");
  if (typeof locales === "string" || localeTags.has(locales)) return [tagOf(locales)];
  const list = Object(locales);
  const tags = new Set();
  for (let index = 0, length = Math.trunc(+list.length); index < length; index++) {
    if (index in list) tags.add(tagOf(list[index]));
  }
  return [...tags];
}

/**
 * Takes a canonical tag apart. `keywords` are those of the extension `u`, whose attributes have the key "".
 * @param {string} tag
 */
export function splitTag(tag) {
  const [base, ...extensions] = tag.replace(/-x-.*/, "").split(/-(?=\w-)/);
  const unicode = extensions.find((extension) => extension[0] === "u") ?? "u";
  const [attributes, ...pairs] = unicode.split(/-(?=\w\w(?:-|$))/);
  /** @type {Record<string, string>} */
  const keywords = Object.create(null);
  if (attributes !== "u") keywords[""] = attributes.slice(2);
  for (const pair of pairs) keywords[pair.slice(0, 2)] = pair.slice(3);
  const others = extensions.filter((extension) => extension !== unicode);
  return { base, keywords, others, privateUse: /-x-.*/.exec(tag)?.[0] ?? "" };
}

/**
 * The extension `u` for these keywords, with the hyphen before it.
 * @param {Record<string, string | undefined>} keywords
 */
export function extensionOf(keywords) {
  let text = "";
  for (const key of Object.keys(keywords).sort()) {
    const value = keywords[key];
    if (value !== undefined) text += (key && `-${key}`) + (value === "" || value === "true" ? "" : `-${value}`);
  }
  return text && `-u${text}`;
}

/** @type {(tag: string) => (Resolved & {hasData: boolean}) | null} */
export const lookUp = remembered((tag) => {
  const { base, keywords } = splitTag(tag);
  const found = LONG_LANGUAGE.test(base) ? null : ask("resolve_locale", { locale: base });
  return found && { ...found, keywords };
});

/**
 * Chooses the first known locale, and for each key of `wanted` the option's value or else the tag's, if it is valid.
 * @param {string[]} requested
 * @param {Record<string, [string | undefined, (value: string, data: string) => unknown]>} [wanted]
 * @returns {Resolved}
 */
export function resolveLocale(requested, wanted = {}) {
  const found = /** @type {Resolved & {hasData: boolean}} */ (lookUp(requested.find(lookUp) ?? DEFAULT_LOCALE));
  if (!found.hasData) throw unsupported(`the locale ${found.tag}`);
  /** @type {Record<string, string>} */
  const keywords = Object.create(null);
  const kept = Object.create(null);
  for (const [key, [option, isValid]] of Object.entries(wanted)) {
    const inTag = found.keywords[key] === "" ? "true" : found.keywords[key];
    const value = [option, inTag].find((each) => each !== undefined && isValid(each, found.data));
    if (value === undefined) continue;
    keywords[key] = value;
    if (value === inTag) kept[key] = value;
  }
  return { tag: found.tag + extensionOf(kept), data: found.data, region: found.region, keywords };
}

/** @param {unknown} locales @param {unknown} options */
export function supportedLocales(locales, options) {
  const requested = canonicalList(locales);
  checkMatcher(coerceOptions(options));
  return requested.filter((tag) => lookUp(tag)?.hasData);
}

/** @param {string} name */
export const isNumberingSystem = (name) => cldr("digits", name) !== null;

/** @param {Resolved} locale @returns {string} */
export const numberingSystemOf = ({ data, keywords }) => keywords.nu ?? cldr("symbols", data).default;

/** @param {Resolved} locale @returns {Record<string, string>} */
export function numberSymbolsOf(locale) {
  const symbols = cldr("symbols", locale.data);
  const system = numberingSystemOf(locale);
  if (Object.hasOwn(symbols, system)) return symbols[system];
  // Arabic digits bring their own symbols, in any locale.
  if (!system.startsWith("arab")) return symbols.latn;
  return { ...cldr("symbols", system === "arab" ? "ar-EG" : "fa")[system], nan: symbols.latn.nan };
}

/** @param {string} region @returns {string[]} */
export const calendarsOf = (region) =>
  (cldr("calendars", region) ?? cldr("calendars", "001")).map((/** @type {string} */ name) =>
    name === "gregorian" ? "gregory" : name,
  );

/** @param {string} tag @param {string} region */
export function hourCycleOf(tag, region) {
  const symbol = cldr("hours", `${tag.split("-")[0]}-${region}`) ?? cldr("hours", region) ?? cldr("hours", "001");
  return symbol === "h" ? "h12" : "h23";
}
