// `Intl`.

import { guarded } from "../support/missing.js";
import { Collator } from "./collator.js";
import { DateTimeFormat } from "./date-time-format.js";
import { NumberFormat } from "./number-format.js";

/** @typedef {import("./options.js").Options} Options */

/**
 * These constructors work without `new`.
 * @param {new (locales?: unknown, options?: Options) => object} Type
 */
const callable = (Type) => new Proxy(Type, { apply: (_, __, values) => new Type(...values) });

export const Intl = guarded("Intl", {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
});
