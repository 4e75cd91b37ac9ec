// Reads a body of the type multipart/form-data.

import { decodeUtf8, encodeUtf8 } from "../support/bytes.js";
import { File } from "./blob.js";
import { FormData } from "./form-data.js";

/** @param {string} why */
const malformed = (why) => new TypeError(`Failed to parse body as FormData: ${why}`);

/** @param {Uint8Array} bytes @param {Uint8Array} pattern @param {number} start */
function find(bytes, pattern, start) {
  for (let at = bytes.indexOf(pattern[0], start); at >= 0; at = bytes.indexOf(pattern[0], at + 1)) {
    if (pattern.every((byte, offset) => bytes[at + offset] === byte)) return at;
  }
  return -1;
}

/** @param {string} header @param {string} name */
function parameterOf(header, name) {
  for (const [, own, quoted, bare] of header.matchAll(/;\s*([^=;\s]+)=(?:"([^"]*)"|([^;\s]*))/g)) {
    if (own.toLowerCase() === name) return quoted ?? bare;
  }
  return undefined;
}

/** @param {string} disposition */
function fileNameOf(disposition) {
  const encoded = parameterOf(disposition, "filename*")?.match(/^utf-8'[^']*'(.*)/i)?.[1];
  return encoded === undefined ? unescaped(parameterOf(disposition, "filename")) : decodeURIComponent(encoded);
}

/** @param {string | undefined} name */
const unescaped = (name) => name?.replace(/%(0a|0d|22)/gi, (escape) => decodeURIComponent(escape));

/** @param {FormData} form @param {Uint8Array} part From the line break before its headers. */
function addPart(form, part) {
  const end = find(part, encodeUtf8("\r\n\r\n"), 0);
  if (end < 0) throw malformed("the headers of a part do not end");
  const head = decodeUtf8(part.subarray(0, end));
  const header = (/** @type {string} */ name) => head.match(new RegExp(`\r\n${name}:([^\r]*)`, "i"))?.[1].trim();
  const disposition = header("content-disposition") ?? "";
  const name = unescaped(parameterOf(disposition, "name"));
  if (name === undefined) throw malformed("a part has no name");
  const written = part.subarray(end + 4);
  const isBase64 = header("content-transfer-encoding")?.toLowerCase() === "base64";
  const content = isBase64 ? Uint8Array.fromBase64(decodeUtf8(written)) : written;
  const fileName = fileNameOf(disposition);
  if (fileName === undefined) form.append(name, decodeUtf8(content));
  else form.append(name, new File([content], fileName, { type: header("content-type") ?? "text/plain" }));
}

/** @param {Uint8Array} bytes @param {string} contentType */
export function fromMultipart(bytes, contentType) {
  const boundary = parameterOf(contentType, "boundary");
  if (!boundary) throw malformed("its Content-Type names no boundary");
  const delimiter = encodeUtf8(`\r\n--${boundary}`);
  const first = find(bytes, delimiter.subarray(2), 0);
  if (first < 0) throw malformed("its boundary does not occur in it");
  const form = new FormData();
  let start = first + delimiter.length - 2;
  while (decodeUtf8(bytes.subarray(start, start + 2)) !== "--") {
    const end = find(bytes, delimiter, start);
    if (end < 0) throw malformed("it ends before its last boundary");
    addPart(form, bytes.subarray(start, end));
    start = end + delimiter.length;
  }
  return form;
}
