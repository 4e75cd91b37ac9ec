// `Intl.Collator`.

import { unsupported } from "../core/errors.js";
import { answerTo, ask, question, remembered } from "./host.js";
import { canonicalList, extensionOf, resolveLocale } from "./locales.js";
import { booleanOption, checkMatcher, coerceOptions, keywordOption, stringOption } from "./options.js";

const CASE_ORDERS = ["upper", "lower", "false"];
/** Sorting meets each text many times. */
const MAX_REMEMBERED_KEYS = 100_000;

const defaultsOf = remembered((locale) => ask("collator_defaults", { locale }));

export class Collator {
  #resolved;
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
    this.#keyOf = remembered((text) => answerTo(sortKey, text), MAX_REMEMBERED_KEYS);
  }

  get compare() {
    return (this.#bound ??= (left, right) => {
      const first = this.#keyOf(`${left}`);
      const second = this.#keyOf(`${right}`);
      return first < second ? -1 : Number(first > second);
    });
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
