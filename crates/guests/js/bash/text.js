// just-bash holds both text and bytes in strings.

import { decodeUtf8, encodeUtf8 } from "../support/bytes.js";
import { encodingNamed } from "../support/encodings.js";

export const { toBytes: bytesOf, toText: binaryString } = encodingNamed("latin1");

/** @param {string} text */
export const isAscii = (text) => !/[\u0080-\uffff]/.test(text);

/**
 * just-bash makes the output of every statement into text. Bytes that are not UTF-8 get through as lone surrogates.
 * @param {string} binary
 */
export const withStrayBytes = (binary) =>
  binary.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));

/** @param {string} text */
export const hasStrayBytes = (text) => !text.isWellFormed();

/** The UTF-8 of `text`, as a binary string. @param {string} text @returns {string} */
export function encoded(text) {
  if (isAscii(text)) return text;
  if (!hasStrayBytes(text)) return binaryString(encodeUtf8(text));
  const restore = (/** @type {string} */ run, /** @type {string} */ strays) =>
    strays ? binaryString(bytesOf(strays)) : binaryString(encodeUtf8(run));
  return text.replace(/([\udc80-\udcff]+)|[^\0-\x7f\udc80-\udcff]+/gu, restore);
}

/** @param {string} binary */
export const decoded = (binary) => (isAscii(binary) ? binary : decodeUtf8(bytesOf(binary)));

/**
 * Some of just-bash's programs give bytes and do not say so. Text is rarely valid UTF-8 by chance.
 * @param {string} output
 */
export function asText(output) {
  if (/[\u0100-\uffff]/.test(output)) return output;
  const text = decoded(output);
  return text.includes("\ufffd") ? output : text;
}

/** @param {Shell.Result} result */
export const isBytes = ({ stdoutKind, stdoutEncoding }) => (stdoutKind ?? stdoutEncoding ?? "text") !== "text";

/** @param {string} binary */
export const isUtf8 = (binary) => isAscii(binary) || encoded(decoded(binary)) === binary;

/** @param {string} stdout @returns {Shell.Result} */
export const printed = (stdout) => ({ stdout, stderr: "", exitCode: 0 });

/** @param {string} message @returns {Shell.Result} */
export const failed = (message, exitCode = 1) => ({ stdout: "", stderr: `${message}\n`, exitCode });
