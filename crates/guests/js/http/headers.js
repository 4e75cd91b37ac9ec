// Node's rules for headers.

import { codedError } from "../support/coded-error.js";

/** Node keeps only the first of each of these. */
const SINGLE = new Set(
  `age authorization content-length content-type etag expires from host if-modified-since if-unmodified-since
  last-modified location max-forwards proxy-authorization referer retry-after server user-agent`.split(/\s+/),
);

/** @param {unknown} text @param {string} [what] */
export function validateHeaderName(text, what = "Header name") {
  if (typeof text !== "string" || !/^[\w!#$%&'*+.^`|~-]+$/.test(text)) {
    throw codedError(TypeError, "ERR_INVALID_HTTP_TOKEN", `${what} must be a valid HTTP token ["${text}"]`);
  }
}

/** @param {string} name @param {unknown} value */
export function validateHeaderValue(name, value) {
  if (value === undefined) {
    throw codedError(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  }
  if (/[^\t -~\x80-\xff]/.test(String(value))) {
    throw codedError(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
  }
}

/** @param {string} name @param {unknown[]} values */
const joined = (name, values) => values.join(name === "cookie" ? "; " : ", ");

/**
 * The lines that are sent for one header.
 * @param {string} name In lower case.
 * @param {unknown} value
 * @returns {[string, string][]}
 */
export function linesOf(name, value) {
  const values = [value].flat();
  return name === "cookie" ? [[name, joined(name, values)]] : values.map((each) => [name, String(each)]);
}

/** @param {[string, string][]} lines With names in lower case. */
export function receivedHeaders(lines) {
  /** @type {Record<string, string[]>} */
  const headersDistinct = Object.create(null);
  for (const [name, value] of lines) (headersDistinct[name] ??= []).push(value);
  const merged = Object.entries(headersDistinct).map(([name, values]) => {
    if (name === "set-cookie") return [name, [...values]];
    return [name, SINGLE.has(name) ? values[0] : joined(name, values)];
  });
  return { headers: Object.fromEntries(merged), headersDistinct, rawHeaders: lines.flat() };
}
