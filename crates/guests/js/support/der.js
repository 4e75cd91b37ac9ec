// Reads DER, the encoding of certificates and keys.

/** @typedef {{tag: number, whole: Uint8Array, content: Uint8Array}} Element */

/** The algorithm of an RSA key, as the hex of its DER. */
const RSA = "2a864886f70d010101";

/** @param {Uint8Array} bytes */
export function elementsOf(bytes) {
  /** @type {Element[]} */
  const elements = [];
  for (let at = 0; at + 1 < bytes.length;) {
    const isLong = bytes[at + 1] >= 0x80;
    const start = at + 2 + (isLong ? bytes[at + 1] - 0x80 : 0);
    const end = start + bytes.subarray(isLong ? at + 2 : at + 1, start).reduce((sum, byte) => sum * 256 + byte, 0);
    elements.push({ tag: bytes[at], whole: bytes.subarray(at, end), content: bytes.subarray(start, end) });
    at = end;
  }
  return elements;
}

/** @param {Element | undefined} element */
export const inside = (element) => (element ? elementsOf(element.content) : []);

/** @param {Element | undefined} key A `SubjectPublicKeyInfo`. */
export const isRsaKey = (key) => inside(inside(key)[0])[0]?.content.toHex() === RSA;
