// GNU's date. just-bash's own has no relative dates and no fractions of a second.

import { Lack } from "../ending.js";
import { printed } from "../text.js";
import { zoneAt } from "../zones.js";
import { DAY, MONTHS, parseDate, WEEKDAYS } from "./date-text.js";
import { optionParser, UsageError } from "./options.js";

const parseOptions = optionParser(
  "date",
  "-d|--date= -u|--universal|--utc -I|--iso-8601? -R|--rfc-email --rfc-3339= -r|--reference=",
);

/** @type {Record<string, string>} */
const COMPOUNDS = {
  c: "%a %b %e %T %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  T: "%H:%M:%S",
  x: "%D",
  X: "%T",
};
const ISO_FORMATS = { date: "%F", hours: "%FT%H%:z", minutes: "%FT%R%:z", seconds: "%FT%T%:z", ns: "%FT%T,%N%:z" };
const RFC_3339_FORMATS = { date: "%F", seconds: "%F %T%:z", ns: "%F %T.%N%:z" };

/**
 * Text, or a number with its width and what it is padded with.
 * @param {number} time @param {import("../zones.js").Zone} zone
 */
function fieldsAt(time, { offset_seconds: offset, abbreviation }) {
  const wall = new Date(Math.floor(time) + 1000 * offset);
  const [year, month, hours, weekday] = [
    wall.getUTCFullYear(),
    wall.getUTCMonth(),
    wall.getUTCHours(),
    wall.getUTCDay(),
  ];
  const dayOfYear = (/** @type {Date} */ day) => Math.floor((day.getTime() - Date.UTC(day.getUTCFullYear(), 0)) / DAY);
  const sinceMonday = (weekday + 6) % 7;
  // An ISO week belongs to the year of its Thursday.
  const thursday = new Date(wall.getTime() + (3 - sinceMonday) * DAY);
  const zoneText = (offset < 0 ? "-" : "+") + new Date(1000 * Math.abs(offset)).toISOString().slice(11, 16);
  /** @type {Record<string, string | [number, number, string?]>} */
  const fields = {
    "%": "%",
    ":z": zoneText,
    a: WEEKDAYS[weekday].slice(0, 3),
    A: WEEKDAYS[weekday],
    b: MONTHS[month].slice(0, 3),
    B: MONTHS[month],
    C: [Math.floor(year / 100), 2],
    d: [wall.getUTCDate(), 2],
    e: [wall.getUTCDate(), 2, " "],
    g: [thursday.getUTCFullYear() % 100, 2],
    G: [thursday.getUTCFullYear(), 4],
    h: MONTHS[month].slice(0, 3),
    H: [hours, 2],
    I: [hours % 12 || 12, 2],
    j: [dayOfYear(wall) + 1, 3],
    k: [hours, 2, " "],
    l: [hours % 12 || 12, 2, " "],
    m: [month + 1, 2],
    M: [wall.getUTCMinutes(), 2],
    n: "\n",
    N: String(wall.getUTCMilliseconds()).padStart(3, "0"),
    p: hours < 12 ? "AM" : "PM",
    P: hours < 12 ? "am" : "pm",
    q: [Math.floor(month / 3) + 1, 1],
    s: [Math.floor(time / 1000), 1],
    S: [wall.getUTCSeconds(), 2],
    t: "\t",
    u: [sinceMonday + 1, 1],
    U: [Math.floor((dayOfYear(wall) + 7 - weekday) / 7), 2],
    V: [Math.floor(dayOfYear(thursday) / 7) + 1, 2],
    w: [weekday, 1],
    W: [Math.floor((dayOfYear(wall) + 7 - sinceMonday) / 7), 2],
    y: [year % 100, 2],
    Y: [year, 4],
    z: zoneText.replace(":", ""),
    Z: abbreviation,
  };
  return fields;
}

/** @param {string} format @param {ReturnType<typeof fieldsAt>} fields @returns {string} */
const formatted = (format, fields) =>
  format.replace(/%([-_0^]*)(\d{0,3})(:*[a-zA-Z%])/g, (whole, flags, width, name) => {
    const field = name in COMPOUNDS ? formatted(COMPOUNDS[name], fields) : fields[name];
    if (field === undefined) throw new Lack(`the format \`${whole}\` of date`);
    if (name === "N")
      return String(field)
        .padEnd(width || 9, "0")
        .slice(0, width || 9);
    if (typeof field === "string") return (flags.includes("^") ? field.toUpperCase() : field).padStart(width);
    const [number, usualWidth, usualPadding = "0"] = field;
    const padding = flags.includes("-") ? "" : flags.includes("_") ? " " : flags.includes("0") ? "0" : usualPadding;
    return String(number).padStart(width || usualWidth, padding);
  });

/** @param {string} format @param {number} time @param {import("../zones.js").Zone} zone */
export const formatTime = (format, time, zone) => formatted(format, fieldsAt(time, zone));

/** @param {Map<string, string>} options @param {string[]} operands */
function formatOf(options, operands) {
  if (operands.length > 1) throw new UsageError(`extra operand '${operands[1]}'`);
  if (operands.length === 1 && !operands[0].startsWith("+")) throw new UsageError(`invalid date '${operands[0]}'`);
  if (operands.length === 1) return operands[0].slice(1);
  const precision = options.get("iso-8601") ?? options.get("rfc-3339");
  if (precision === undefined) return options.has("rfc-email") ? "%a, %d %b %Y %T %z" : "%a %b %e %T %Z %Y";
  const formats = Object.entries(options.has("iso-8601") ? ISO_FORMATS : RFC_3339_FORMATS);
  const format = formats.find(([name]) => name.startsWith(precision))?.[1];
  if (format === undefined) throw new UsageError(`invalid argument '${precision}'`);
  return format;
}

/** @type {Shell.Program} */
export async function date(args, { env, fs, cwd }) {
  const { last: options, operands } = parseOptions(args);
  const name = (!options.has("utc") && env.get("TZ")?.replace(/^:|(?<=^UTC)0$/, "")) || "UTC";
  const zone = (/** @type {number} */ time) => {
    try {
      return zoneAt(name, time);
    } catch {
      throw new Lack(`the time zone ${name}`);
    }
  };
  const [text, file] = [options.get("date"), options.get("reference")];
  const now = file === undefined ? Date.now() : (await fs.stat(fs.resolvePath(cwd, file))).mtime.getTime();
  const time = text === undefined ? now : parseDate(text, now, (at) => 1000 * zone(at).offset_seconds);
  if (Number.isNaN(new Date(time).getTime())) throw new UsageError(`time '${text}' is out of range`);
  return printed(`${formatTime(formatOf(options, operands), time, zone(time))}\n`);
}
