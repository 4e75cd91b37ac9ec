// Cuts a stream of encoded text between characters, since the host decodes each piece by itself.

import { concatenate } from "../support/bytes.js";

/**
 * Gives what can be decoded now, and a copy of what must go before the next bytes.
 * @typedef {(bytes: Uint8Array, isLast: boolean) => [Uint8Array, Uint8Array]} Splitter
 */

/** @param {number} byte @param {number} low @param {number} high */
const within = (byte, low, high) => byte >= low && byte <= high;

/** UTF-8's second byte is from 0x80 to 0xbf, but for these first ones. @type {Record<number, [number, number]>} */
const SECOND_BYTES = { 0xe0: [0xa0, 0xbf], 0xed: [0x80, 0x9f], 0xf0: [0x90, 0xbf], 0xf4: [0x80, 0x8f] };

/**
 * The length of `bytes` without a last character that is cut short, and that more bytes could still make valid.
 * @param {Uint8Array} bytes
 */
export function wholeUtf8(bytes) {
  let start = bytes.length - 1;
  while (start > bytes.length - 3 && within(bytes[start], 0x80, 0xbf)) start--;
  const [first, present] = [bytes[start], bytes.length - start];
  if (!within(first, 0xc2, 0xf4) || present >= Math.clz32(~(first << 24))) return bytes.length;
  return present === 1 || within(bytes[start + 1], ...(SECOND_BYTES[first] ?? [0x80, 0xbf])) ? start : bytes.length;
}

/** @param {0 | 1} highByte Its place in a code unit. */
const wholeUtf16 = (highByte) => (/** @type {Uint8Array} */ bytes) => {
  const even = bytes.length - (bytes.length % 2);
  return within(bytes[even - 2 + highByte], 0xd8, 0xdb) ? even - 2 : even;
};

/** @param {(bytes: Uint8Array, at: number) => number} lengthAt How many bytes the decoder takes there. */
const wholeMultiByte = (lengthAt) => (/** @type {Uint8Array} */ bytes) => {
  // No byte below the digits is part of a longer character, so the walk can start after one.
  let at = bytes.findLastIndex((byte) => byte < 0x30) + 1;
  while (at < bytes.length && at + lengthAt(bytes, at) <= bytes.length) at += lengthAt(bytes, at);
  return at;
};

const wholeDoubleByte = wholeMultiByte((bytes, at) => (within(bytes[at], 0x81, 0xfe) ? 2 : 1));

const wholeGb18030 = wholeMultiByte((bytes, at) => {
  const [first, second, third = 0x81, fourth = 0x30] = bytes.subarray(at, at + 4);
  if (!within(first, 0x81, 0xfe)) return 1;
  return within(second, 0x30, 0x39) && within(third, 0x81, 0xfe) && within(fourth, 0x30, 0x39) ? 4 : 2;
});

const wholeShiftJis = wholeMultiByte((bytes, at) => {
  return within(bytes[at], 0x81, 0x9f) || within(bytes[at], 0xe0, 0xfc) ? 2 : 1;
});

const wholeEucJp = wholeMultiByte((bytes, at) => {
  if (bytes[at] === 0x8f) return within(bytes[at + 1], 0xa1, 0xfe) ? 3 : 2;
  return bytes[at] === 0x8e || within(bytes[at], 0xa1, 0xfe) ? 2 : 1;
});

/** The length of the whole characters, for each encoding that has longer ones than a byte. */
const WHOLE_LENGTHS = new Map([
  ["utf-8", wholeUtf8],
  ["utf-16be", wholeUtf16(0)],
  ["utf-16le", wholeUtf16(1)],
  ["big5", wholeDoubleByte],
  ["euc-kr", wholeDoubleByte],
  ["gbk", wholeGb18030],
  ["gb18030", wholeGb18030],
  ["shift_jis", wholeShiftJis],
  ["euc-jp", wholeEucJp],
]);

const ESCAPE = 0x1b;

/** ISO-2022-JP's escape sequence, or as much of one as there are bytes. @param {Uint8Array} bytes @param {number} at */
const isEscapeAt = (bytes, at) =>
  bytes[at] === ESCAPE && /^(\([BIJ]?|\$[@B]?)?$/.test(String.fromCharCode(...bytes.subarray(at + 1, at + 3)));

/** An escape sequence chooses the character set, so each piece must begin with the latest. @returns {Splitter} */
function iso2022JpSplitter() {
  let latest = /** @type {Uint8Array} */ (new Uint8Array());
  return (given, isLast) => {
    const bytes = given.length >= 3 && isEscapeAt(given, 0) ? given : concatenate([latest, given]);
    const added = bytes.length - given.length;
    let [end, escape] = [added, latest];
    // Escape sequences at the end are held back, since two in a row are an error.
    for (let at = added; at < bytes.length; ) {
      if (isEscapeAt(bytes, at)) {
        escape = bytes.subarray(at, (at += 3));
        continue;
      }
      const isPair = escape[1] === "$".charCodeAt(0) && within(bytes[at], 0x21, 0x7e) && bytes[at + 1] !== ESCAPE;
      at += isPair ? 2 : 1;
      if (at <= bytes.length) [end, latest] = [at, escape];
    }
    latest = latest.slice();
    return cut(bytes, isLast ? bytes.length : end);
  };
}

/** @param {Uint8Array} bytes @param {number} end @returns {[Uint8Array, Uint8Array]} */
const cut = (bytes, end) => [bytes.subarray(0, end), bytes.slice(end)];

/** @param {string} encoding @returns {Splitter} */
export function splitterFor(encoding) {
  if (encoding === "iso-2022-jp") return iso2022JpSplitter();
  const wholeLength = WHOLE_LENGTHS.get(encoding);
  return (bytes, isLast) => cut(bytes, isLast || !wholeLength ? bytes.length : wholeLength(bytes));
}
