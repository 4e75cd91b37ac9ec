// `Intl.Collator`.

import { unsupported } from "../core/errors.js";
import { answerTo, ask, question, remembered } from "./host.js";
import { canonicalList, extensionOf, resolveLocale } from "./locales.js";
import { compareLongTexts, order } from "./long-texts.js";
import { booleanOption, checkMatcher, coerceOptions, keywordOption, stringOption } from "./options.js";

const CASE_ORDERS = ["upper", "lower", "false"];
/** Sorting meets each text many times. */
const MAX_REMEMBERED_KEYS = 100_000;
/** The host makes the key of 256 KiB of UTF-8 at most, and a code unit may take three bytes. */
const MAX_KEYED_LENGTH = 87_000;

const defaultsOf = remembered((locale) => ask("collator_defaults", { locale }));

export class Collator {
  #resolved;
  #sortKey;
  #keyOf;
  /** @type {((left: unknown, right: unknown) => number) | undefined} */
  #bound;

  /** @param {unknown} [locales] @param {unknown} [given] */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalList(locales);
    const options = coerceOptions(given);
    const usage = stringOption(options, "usage", ["sort", "search"], "sort");
    checkMatcher(options);
    const { tag, data, keywords } = resolveLocale(requested, {
      co: [keywordOption(options, "collation"), (value, locale) => defaultsOf(locale).collations.includes(value)],
      kn: [booleanOption(options, "numeric")?.toString(), (value) => value === "true" || value === "false"],
      kf: [stringOption(options, "caseFirst", CASE_ORDERS), (value) => CASE_ORDERS.includes(value)],
    });
    const sensitivity = stringOption(options, "sensitivity", ["base", "accent", "case", "variant"], "variant");
    const ignorePunctuation = booleanOption(options, "ignorePunctuation") ?? defaultsOf(data).ignorePunctuation;
    // ICU4X carries no orders for searching. The English one differs from that for sorting only in other scripts.
    if (usage === "search" && !/^en\b/.test(data)) throw unsupported(`usage: "search" of Intl.Collator in ${data}`);
    this.#resolved = {
      locale: tag,
      usage,
      sensitivity,
      ignorePunctuation,
      collation: keywords.co ?? "default",
      numeric: keywords.kn === "true",
      caseFirst: keywords.kf ?? defaultsOf(data).caseFirst,
    };
    const sortKey = question("sort_key", { locale: data + extensionOf(keywords), sensitivity, ignorePunctuation });
    this.#sortKey = (/** @type {string} */ text) => answerTo(sortKey, text);
    this.#keyOf = remembered(this.#sortKey, MAX_REMEMBERED_KEYS);
  }

  get compare() {
    return (this.#bound ??= (left, right) => {
      const first = `${left}`;
      const second = `${right}`;
      if (first.length > MAX_KEYED_LENGTH || second.length > MAX_KEYED_LENGTH) {
        return compareLongTexts(first, second, { sortKey: this.#sortKey, numeric: this.#resolved.numeric });
      }
      return order(this.#keyOf(first), this.#keyOf(second));
    });
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
