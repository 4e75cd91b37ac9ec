import { guarded, refuseOptions } from "../support/missing.js";
import { percentDecode } from "../support/percent.js";

const MAX_KEYS = 1000;

/** @param {unknown} value */
function encodeValue(value) {
  const isWritten = ["string", "bigint", "boolean"].includes(typeof value) || Number.isFinite(value);
  return isWritten ? encodeURIComponent(String(value)) : "";
}

/** @param {object} [fields] @param {string} [separator] @param {string} [equals] @param {object} [options] */
function stringify(fields, separator, equals, options) {
  refuseOptions("node:querystring.stringify", options, ["encodeURIComponent"]);
  return Object.entries(typeof fields === "object" ? (fields ?? {}) : {})
    .flatMap(([name, values]) =>
      [values].flat().map((value) => encodeValue(name) + (equals || "=") + encodeValue(value)),
    )
    .join(separator || "&");
}

/** @param {unknown} query @param {string} [separator] @param {string} [equals] @param {{maxKeys?: number}} [options] */
function parse(query, separator, equals, options) {
  refuseOptions("node:querystring.parse", options, ["decodeURIComponent"]);
  const fields = Object.create(null);
  const pieces =
    typeof query === "string" ? query.split(separator || "&", (options?.maxKeys ?? MAX_KEYS) || undefined) : [];
  for (const piece of pieces.filter(Boolean)) {
    const [name, ...rest] = piece.split(equals || "=").map((part) => percentDecode(part.replaceAll("+", " ")));
    const value = rest.join(equals || "=");
    fields[name] = name in fields ? [fields[name], value].flat() : value;
  }
  return fields;
}

export default guarded("node:querystring", {
  parse,
  stringify,
  decode: parse,
  encode: stringify,
  escape: encodeURIComponent,
  unescape: percentDecode,
});
