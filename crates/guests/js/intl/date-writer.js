// Writes a time by a pattern, with the host's names for months, zones and so on.

import { parse, stringify } from "../core/abi.js";
import { isNumeric, tokensOf, TYPES } from "./date-symbols.js";
import { answerTo, cldr, question } from "./host.js";
import { zoneName } from "./zone-names.js";

/** @typedef {import("./date-symbols.js").Token} Token */
/** @typedef {import("./parts.js").Part} Part */

/**
 * The symbols that are written here, and the field that the host is asked for instead.
 * @type {Record<string, string>}
 */
const SUBSTITUTES = { a: "H", b: "H", B: "H", S: "s", z: "s", O: "s", v: "s" };

/** @typedef {{tokens: Token[], fields: string[], json: string}} Plan */

/**
 * What to ask the host for these tokens.
 * @param {Token[]} tokens
 * @returns {Plan}
 */
export function planFor(tokens) {
  const fields = tokens.flatMap(({ field }) =>
    field ? (SUBSTITUTES[field[0]] ?? field.replaceAll("k", "H").replaceAll("Y", "y")) : [],
  );
  return { tokens, fields, json: stringify(fields) };
}

/**
 * Node writes a plain space for the narrow one that CLDR has before "PM".
 * @param {string} text
 */
const withPlainSpaces = (text) => text.replaceAll("\u202f", " ");

/** @param {string} pattern */
export const compile = (pattern) => tokensOf(withPlainSpaces(pattern));

export class DateWriter {
  #locale;
  #zone;
  /** The question to the host, without its last two fields. */
  #start;
  /** @type {string[] | undefined} */
  #digits;

  /**
   * @param {string} locale @param {string} calendar @param {string} numberingSystem
   * @param {string | number} zone A name, or an offset in seconds.
   */
  constructor(locale, calendar, numberingSystem, zone) {
    this.#locale = locale;
    this.#zone = zone;
    this.#start = question("format_date", { locale: `${locale}-u-nu-latn`, calendar, zone }).slice(0, -1);
    if (numberingSystem !== "latn") this.#digits = [...cldr("digits", numberingSystem)];
  }

  /**
   * The text of each field, and then the zone's offset in seconds.
   * @param {string[]} fields @param {number} time
   * @returns {string[]}
   */
  texts(fields, time) {
    return this.#ask(stringify(fields), time);
  }

  /** @param {string} fields As JSON. @param {number} time @returns {string[]} */
  #ask(fields, time) {
    return parse(answerTo(`${this.#start},"time":${time},"fields":${fields}}`));
  }

  /**
   * Such as "PM", or for the symbol `B` "in the evening".
   * @param {string} field @param {number} hour @param {string[]} fields @param {number} time
   * @returns {string}
   */
  #dayPeriod(field, hour, fields, time) {
    const { rules, names } = cldr("periods", this.#locale);
    const byPeriod = names[field.length === 4 ? "wide" : field.length === 5 ? "narrow" : "abbreviated"];
    const half = byPeriod[hour < 12 ? "am" : "pm"];
    if (field[0] !== "B") return half;
    if (hour === 12 && rules?.noon && byPeriod.noon) {
      const shown = ["m", "s"].filter((symbol) => fields.some((each) => each[0] === symbol));
      if (
        this.texts(shown, time)
          .slice(0, -1)
          .every((text) => text === "0")
      )
        return byPeriod.noon;
    }
    const clock = `${hour}:00`.padStart(5, "0");
    const [period = ""] =
      Object.entries(rules ?? {}).find(([, { _from: from, _before: before }]) =>
        from < before ? clock >= from && clock < before : clock >= from || clock < before,
      ) ?? [];
    return byPeriod[period] ?? half;
  }

  /** @param {Plan} plan @param {number} time @returns {Part[]} */
  parts({ tokens, fields, json }, time) {
    const texts = this.#ask(json, time);
    const digits = this.#digits;
    const parts = [];
    let next = 0;
    for (const { field, text } of tokens) {
      if (field === undefined) {
        parts.push({ type: "literal", value: text });
        continue;
      }
      const type = TYPES[field[0]];
      const isNumber = isNumeric(field);
      let value = texts[next++];
      if (field[0] === "S") value = `${((time % 1000) + 1000) % 1000}`.padStart(3, "0").slice(0, field.length);
      else if (field[0] === "k" && Number(value) === 0) value = "24";
      else if (type === "dayPeriod") value = this.#dayPeriod(field, Number(value), fields, time);
      else if (type === "timeZoneName") {
        value = zoneName(field, time, this.#locale, this.#zone, this.texts.bind(this));
      }
      if (digits && (isNumber || type === "timeZoneName")) value = value.replace(/\d/g, (digit) => digits[+digit]);
      parts.push({ type, value: isNumber ? value : withPlainSpaces(value) });
    }
    return parts;
  }
}
