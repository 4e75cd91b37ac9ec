// Symmetric ciphers, and the padding of their blocks.

import { concatenate } from "../support/bytes.js";
import { compute, encoded } from "./host.js";

export const BLOCK_BYTES = 16;
export const GCM_TAG_BYTES = [4, 8, 12, 13, 14, 15, 16];

/**
 * @typedef {object} Cipher
 * @property {string} mode
 * @property {Uint8Array} key
 * @property {Uint8Array} [iv]
 * @property {boolean} [decrypts]
 * @property {number} [offset]
 * @property {number} [counter_bits]
 */

/** @param {Cipher} cipher */
const fieldsOf = (cipher) => ({ ...cipher, key: encoded(cipher.key), iv: cipher.iv && encoded(cipher.iv) });

/** @param {Cipher} cipher @param {Uint8Array} data */
export const applyCipher = (cipher, data) => compute("cipher", fieldsOf(cipher), data);

/** @param {Cipher} cipher @param {Uint8Array} associated @param {Uint8Array} ciphertext @param {number} length */
export function authenticationTag(cipher, associated, ciphertext, length) {
  const fields = { cipher: fieldsOf(cipher), associated: encoded(associated) };
  return compute("authentication_tag", fields, ciphertext).slice(0, length);
}

/** As in PKCS #7. @param {Uint8Array} data */
export function padded(data) {
  const count = BLOCK_BYTES - (data.length % BLOCK_BYTES);
  return concatenate([data, new Uint8Array(count).fill(count)]);
}

/** Gives `undefined` if the padding is wrong. @param {Uint8Array} data */
export function unpadded(data) {
  const count = data.at(-1) ?? 0;
  const isRight = count >= 1 && count <= BLOCK_BYTES && data.subarray(-count).every((byte) => byte === count);
  return isRight ? data.slice(0, -count) : undefined;
}
