// A time zone's offset and abbreviation, from the host's database.

import { parse, queryText } from "../core/abi.js";

/** @typedef {{name: string, offset_seconds: number, abbreviation: string}} Zone */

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
