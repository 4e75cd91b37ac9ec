// `Intl.DisplayNames`.

import { unsupported } from "../core/errors.js";
import { ask } from "./host.js";
import { canonicalList, canonicalTag, resolveLocale } from "./locales.js";
import { checkMatcher, defined, requireOptions, stringOption, WIDTHS } from "./options.js";

/**
 * The form of each type's codes, and their usual case.
 * @type {Record<string, [RegExp, (code: string) => string]>}
 */
const CODES = {
  language: [/^[a-z]{2,3}(-[a-z\d]{2,8})*$/i, canonicalTag],
  region: [/^([a-z]{2}|\d{3})$/i, (code) => canonicalTag(`und-${code}`).slice("und-".length)],
  script: [/^[a-z]{4}$/i, (code) => code[0].toUpperCase() + code.slice(1).toLowerCase()],
  currency: [/^[a-z]{3}$/i, (code) => code.toUpperCase()],
};

export class DisplayNames {
  #resolved;
  #data;

  /** @param {unknown} locales @param {unknown} given */
  constructor(locales, given) {
    const requested = canonicalList(locales);
    const options = requireOptions(given);
    checkMatcher(options);
    const { tag, data } = resolveLocale(requested);
    const style = stringOption(options, "style", WIDTHS, "long");
    const type = stringOption(options, "type", [...Object.keys(CODES), "calendar", "dateTimeField"]);
    if (type === undefined) throw new TypeError("Intl.DisplayNames needs the option type");
    const fallback = stringOption(options, "fallback", ["code", "none"], "code");
    const display = stringOption(options, "languageDisplay", ["dialect", "standard"], "dialect");
    if (!CODES[type]) throw unsupported(`type: "${type}" of Intl.DisplayNames`);
    this.#resolved = { locale: tag, style, type, fallback, languageDisplay: type === "language" ? display : undefined };
    this.#data = data;
  }

  /** @param {unknown} value @returns {string | undefined} */
  of(value) {
    const { style, type, fallback, languageDisplay } = this.#resolved;
    const [form, normalize] = CODES[type];
    const given = `${value}`;
    if (!form.test(given)) throw new RangeError(`Invalid ${type} code: ${given}`);
    const code = normalize(given);
    const subject = { kind: type, code, dialect: languageDisplay === "dialect" };
    return ask("display_name", { locale: this.#data, style, subject }) ?? (fallback === "code" ? code : undefined);
  }

  resolvedOptions() {
    return defined(this.#resolved);
  }
}
