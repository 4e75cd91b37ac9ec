// Time zones. The host has the database; the names are the locale's.

import { parse, queryText } from "../core/abi.js";
import { unsupported } from "../core/errors.js";

/** @typedef {{name: string, offset_seconds: number, abbreviation: string}} Zone */

/**
 * Abbreviations are not unique: CST is also China's. Each counts only at this offset, in hours.
 * @type {Record<string, [number, string]>}
 */
const NAMED = {
  UTC: [0, "Coordinated Universal"],
  GMT: [0, "Greenwich Mean"],
  BST: [1, "British Summer"],
  IST: [5.5, "India Standard"],
  HST: [-10, "Hawaii-Aleutian Standard"],
};
for (const [prefix, hours, name] of /** @type {const} */ ([
  ["N", -3.5, "Newfoundland"],
  ["A", -4, "Atlantic"],
  ["E", -5, "Eastern"],
  ["C", -6, "Central"],
  ["M", -7, "Mountain"],
  ["P", -8, "Pacific"],
  ["AK", -9, "Alaska"],
])) {
  NAMED[`${prefix}ST`] = [hours, `${name} Standard`];
  NAMED[`${prefix}DT`] = [hours + 1, `${name} Daylight`];
}
for (const [hours, region] of ["Western", "Central", "Eastern"].entries()) {
  NAMED[`${region[0]}ET`] = [hours, `${region} European Standard`];
  NAMED[`${region[0]}EST`] = [hours + 1, `${region} European Summer`];
}

/** @param {string} name @param {number} time @returns {Zone} */
export function zoneAt(name, time) {
  if (/^(etc\/)?(utc|gmt)$/i.test(name)) return { name: "UTC", offset_seconds: 0, abbreviation: "UTC" };
  const [, sign, hours, minutes = "00"] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(name) ?? [];
  if (sign) {
    const seconds = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
    return { name: `${sign}${hours}:${minutes}`, offset_seconds: seconds, abbreviation: "" };
  }
  try {
    return parse(queryText({ query: "zone", name, at_ms: time }));
  } catch {
    throw new RangeError(`Invalid time zone specified: ${name}`);
  }
}

/** @param {import("./locales.js").Locale} locale @param {number} offset @param {boolean} isLong */
function offsetName(locale, offset, isLong) {
  const [hours, minutes, seconds] = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 19).split(":");
  const fields = [isLong ? hours : Number(hours), minutes, seconds];
  const count = seconds !== "00" ? 3 : isLong || minutes !== "00" ? 2 : 1;
  return locale.offsetPrefix + (offset < 0 ? locale.offsetMinus : "+") + fields.slice(0, count).join(":");
}

/** @param {string} tag @param {import("./locales.js").Locale} locale @param {Zone} zone @param {string} style */
export function zoneName(tag, locale, { name, offset_seconds: offset, abbreviation }, style) {
  if (style.endsWith("Offset")) return offsetName(locale, offset, style === "longOffset");
  const isNamed = NAMED[abbreviation]?.[0] === offset / 3600;
  if (style === "short") {
    return abbreviation === "UTC"
      ? "UTC"
      : (isNamed && locale.zones[abbreviation]) || offsetName(locale, offset, false);
  }
  if (!isNamed || !tag.startsWith("en")) throw unsupported(`the long name of the time zone ${name} in ${tag}`);
  return `${NAMED[abbreviation][1]} Time`;
}
