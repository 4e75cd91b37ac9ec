// jq's regular expressions, formats and times.

import { decodeUtf8, encodeUtf8 } from "../../support/bytes.js";
import { toBytes } from "../../support/encodings.js";
import { Lack } from "../ending.js";
import { zoneAt } from "../zones.js";
import { formatTime } from "../programs/date.js";
import { DAY, MONTHS } from "../programs/date-text.js";
import { toJson, toText } from "./json.js";
import { asArray, asNumber, asString, described, fail } from "./values.js";

/** What Oniguruma writes differently. @type {Record<string, string>} */
const TRANSLATIONS = {
  "[:alnum:]": "\\p{L}\\p{Nd}",
  "[:alpha:]": "\\p{L}",
  "[:blank:]": " \\t",
  "[:cntrl:]": "\\p{Cc}",
  "[:digit:]": "\\d",
  "[:lower:]": "\\p{Ll}",
  "[:punct:]": "\\p{P}",
  "[:space:]": "\\s",
  "[:upper:]": "\\p{Lu}",
  "[:xdigit:]": "\\da-fA-F",
  "\\A": "^",
  "\\z": "$",
  "\\Z": "(?=\\n?$)",
  $: "(?=\\n?$)",
};
const PIECE = /\[:\w+:\]|\\[pP]\{\w+\}|\\[^]|\{\d+,?\d*\}|\(\?<\w+>|\(\?|[^]/gu;

/** @param {string} pattern @param {string} flags */
function compiled(pattern, flags) {
  const [, inline = "", source] = /** @type {RegExpExecArray} */ (/^(?:\(\?([ix]+)\))?(.*)$/s.exec(pattern));
  if (/[^gixnsp]/.test(flags)) throw new Lack(`the flags \`${flags}\` of a regular expression in jq`);
  const has = (/** @type {string} */ flag) => (flags + inline).includes(flag);
  /** @type {(string | null)[]} */
  const names = [];
  let isInClass = false;
  const translate = (/** @type {string} */ piece) => {
    const wasInClass = isInClass;
    isInClass = piece === "[" || (isInClass && piece !== "]");
    if (piece === "\\w") return wasInClass ? "\\p{L}\\p{N}_" : "[\\p{L}\\p{N}_]";
    if (/^\\\W$/.test(piece)) return `\\u{${piece.charCodeAt(1).toString(16)}}`;
    if (wasInClass) return piece.startsWith("[:") ? (TRANSLATIONS[piece] ?? "\\") : piece;
    if (piece === "(" || piece.startsWith("(?<")) names.push(piece.slice(3, -1) || null);
    if (has("x") && /^\s$/.test(piece)) return "";
    return "{}]".includes(piece) ? `\\${piece}` : (TRANSLATIONS[piece] ?? piece);
  };
  const translated = (has("x") ? source.replace(/(?<!\\)#.*/g, "") : source).replace(PIECE, translate);
  try {
    return { expression: new RegExp(translated, `dgu${has("i") ? "i" : ""}${has("p") ? "s" : ""}`), names };
  } catch {
    throw new Lack(`the regular expression \`${pattern}\` in jq`);
  }
}

/** @param {string} text */
export const lengthOf = (text) => (/[\ud800-\udbff]/.test(text) ? [...text].length : text.length);

/** @param {any} text @param {any} pattern @param {any} flags */
export function matchesIn(text, pattern, flags) {
  const { expression, names } = compiled(asString(pattern), asString(flags ?? ""));
  /** @param {[number, number] | undefined} span @param {object} more */
  const describe = (span, more) => {
    const [offset, string] = span ? [lengthOf(text.slice(0, span[0])), text.slice(...span)] : [-1, null];
    return new Map(Object.entries({ offset, length: lengthOf(string ?? ""), string, ...more }));
  };
  const found = [];
  for (const match of asString(text).matchAll(expression)) {
    if (match[0] === "" && flags?.includes("n")) continue;
    const captures = names.map((name, at) => describe(match.indices[at + 1], { name }));
    found.push(describe(match.indices[0], { captures }));
    if (!flags?.includes("g")) break;
  }
  return found;
}

/** The pieces of `text` around its matches. @param {string} text @param {Map<string, any>[]} found */
export function between(text, found) {
  const characters = [...text];
  const starts = [0, ...found.map((match) => match.get("offset") + match.get("length"))];
  return starts.map((start, at) => characters.slice(start, found[at]?.get("offset")).join(""));
}

/** @param {any[]} items @param {string} where @param {(text: string) => string} quote */
const cells = (items, where, quote, nothing = "") =>
  items.map((item) => {
    if (item !== null && typeof item === "object") fail(`${described(item)} is not valid in ${where}`);
    return item === null ? nothing : typeof item === "string" ? quote(item) : toJson(item);
  });

/** @param {Record<string, string>} escapes @returns {(text: string) => string} */
const escaping = (escapes) => (text) => text.replace(/\W/g, (character) => escapes[character] ?? character);

/** @type {Record<string, (value: any) => string>} */
const FORMATS = {
  text: toText,
  json: (value) => toJson(value),
  base64: (value) => encodeUtf8(toText(value)).toBase64(),
  base64d: (value) =>
    /^[A-Za-z\d+/]*(=|$)/.test(toText(value))
      ? decodeUtf8(toBytes(toText(value), "base64"))
      : fail(`${described(value)} is not valid base64 data`),
  uri: (value) =>
    toText(value).replace(/[^\w.~-]+/g, (text) => encodeUtf8(text).toHex().toUpperCase().replace(/../g, "%$&")),
  html: (value) => escaping({ "<": "&lt;", ">": "&gt;", "&": "&amp;", "'": "&apos;", '"': "&quot;" })(toText(value)),
  csv: (row) => cells(asArray(row), "a csv row", (text) => `"${text.replaceAll('"', '""')}"`).join(","),
  tsv: (row) =>
    cells(asArray(row), "a tsv row", escaping({ "\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\" })).join("\t"),
  sh: (value) =>
    cells([value].flat(), "a shell word", (text) => `'${text.replaceAll("'", "'\\''")}'`, "null").join(" "),
};

/** @param {any} value @param {any} name */
export function format(value, name) {
  if (!Object.hasOwn(FORMATS, name)) throw new Lack(`the format \`@${name}\` of jq`);
  return FORMATS[name](value);
}

/** @param {any} parts As `gmtime` gives them. */
export function secondsOf(parts) {
  if (asArray(parts).length < 6) fail("a broken-down time needs six numbers");
  const [year, month, day, hours, minutes, seconds] = parts.map(asNumber);
  return Date.UTC(year, month, day, hours, minutes, seconds) / 1000;
}

/** @param {any} seconds */
export function partsOf(seconds) {
  const time = new Date(1000 * asNumber(seconds));
  const date = [time.getUTCFullYear(), time.getUTCMonth(), time.getUTCDate()];
  const clock = [time.getUTCHours(), time.getUTCMinutes(), time.getUTCSeconds() + (Number(seconds) % 1)];
  return [...date, ...clock, time.getUTCDay(), Math.floor((time.getTime() - Date.UTC(date[0], 0)) / DAY)];
}

/** @param {any} time @param {any} layout */
export const strftime = (time, layout) =>
  formatTime(asString(layout), 1000 * (Array.isArray(time) ? secondsOf(time) : asNumber(time)), zoneAt("UTC", 0));

/** @type {Record<string, string>} */
const TIME_FIELDS = {
  Y: "(?<year>\\d{1,4})",
  m: "(?<month>\\d\\d?)",
  b: "(?<name>[a-z]{3})[a-z]*",
  B: "(?<name>[a-z]{3})[a-z]*",
  d: "(?<day>\\d\\d?)",
  H: "(?<hours>\\d\\d?)",
  M: "(?<minutes>\\d\\d?)",
  S: "(?<seconds>\\d\\d?)",
  a: "[a-z]+",
  A: "[a-z]+",
  Z: "[a-z]+",
  z: "(?:z|[-+]\\d\\d(?::?\\d\\d)?)",
  "%": "%",
};

/** As in jq, an offset is read and not applied. @param {any} text @param {any} layout */
export function strptime(text, layout) {
  const expanded = asString(layout).replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S");
  const source = expanded.replace(/%(.)|\W/g, (/** @type {string} */ whole, /** @type {string} */ field) => {
    if (field && !(field in TIME_FIELDS)) throw new Lack(`\`${whole}\` in strptime of jq`);
    return field ? TIME_FIELDS[field] : whole === " " ? "\\s*" : `\\${whole}`;
  });
  const match = new RegExp(`^${source}$`, "i").exec(asString(text));
  const { year = 1900, name, month = 1, day = 1, hours = 0, minutes = 0, seconds = 0 } = match?.groups ?? {};
  const monthIndex = name ? MONTHS.findIndex((it) => it.toLowerCase().startsWith(name.toLowerCase())) : +month - 1;
  const isValid =
    match && monthIndex >= 0 && monthIndex < 12 && +day <= 31 && +hours < 24 && +minutes < 60 && +seconds < 62;
  if (!isValid) fail(`date "${text}" does not match format "${layout}"`);
  return partsOf(secondsOf([+year, monthIndex, +day, +hours, +minutes, +seconds]));
}
