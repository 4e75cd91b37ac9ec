// RSAES-OAEP encryption, as in RFC 8017, section 7.1.1.

import { unsupported } from "../core/errors.js";
import { concatenate, decodeUtf8, digest, fillRandom } from "./bytes.js";
import { codedError } from "./coded-error.js";
import { elementsOf, inside, isRsaKey } from "./der.js";

/** @param {Uint8Array} bytes */
const numberOf = (bytes) => BigInt(`0x0${bytes.toHex()}`);

/** @param {Uint8Array} pem */
function publicKeyOf(pem) {
  const base64 = /-----BEGIN PUBLIC KEY-----([^-]+)-----END/.exec(decodeUtf8(pem))?.[1];
  const [key] = elementsOf(Uint8Array.fromBase64(base64 ?? ""));
  const numbers = isRsaKey(key) ? inside(elementsOf(inside(key)[1].content.subarray(1))[0]) : [];
  if (numbers.length !== 2) throw unsupported("a key that is not an RSA key in a PEM block called PUBLIC KEY");
  return numbers.map(({ content }) => numberOf(content));
}

/**
 * `bytes` under the mask that MGF1 makes of `seed`.
 * @param {Uint8Array} bytes
 * @param {Uint8Array} seed
 * @param {string} hash
 */
function masked(bytes, seed, hash) {
  /** @type {number[]} */
  const mask = [];
  for (let counter = 0; mask.length < bytes.length; counter++) {
    mask.push(...digest(hash, concatenate([seed, Uint8Array.of(0, 0, counter >> 8, counter)])));
  }
  return bytes.map((byte, index) => byte ^ mask[index]);
}

/** @param {bigint} base @param {bigint} exponent @param {bigint} modulus */
function power(base, exponent, modulus) {
  let result = 1n;
  for (const bit of exponent.toString(2)) result = (result * result * (bit === "1" ? base : 1n)) % modulus;
  return result;
}

/** @param {Uint8Array} pem @param {string} hash @param {Uint8Array} label @param {Uint8Array} message */
export function encryptOaep(pem, hash, label, message) {
  const [modulus, exponent] = publicKeyOf(pem);
  const length = Math.ceil(modulus.toString(16).length / 2);
  const labelHash = digest(hash, label);
  const zeros = length - message.length - 2 * labelHash.length - 2;
  if (zeros < 0) throw codedError(Error, "ERR_OSSL_RSA_DATA_TOO_LARGE_FOR_KEY_SIZE", "data too large for key size");
  const seed = fillRandom(new Uint8Array(labelHash.length));
  const block = masked(concatenate([labelHash, new Uint8Array(zeros), Uint8Array.of(1), message]), seed, hash);
  const encrypted = power(numberOf(concatenate([masked(seed, block, hash), block])), exponent, modulus);
  return Uint8Array.fromHex(encrypted.toString(16).padStart(2 * length, "0"));
}
