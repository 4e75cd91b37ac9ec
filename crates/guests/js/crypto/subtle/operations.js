// Encrypts, signs and derives, with keys and parameters that have been checked.

import { concatenate, isSameInConstantTime } from "../../support/bytes.js";
import { applyCipher, authenticationTag, GCM_TAG_BYTES, padded, unpadded } from "../ciphers.js";
import { digest, hkdf, hmac, pbkdf2 } from "../hashing.js";
import { encoded } from "../host.js";
import * as pairs from "../key-pairs.js";
import { hashName } from "./algorithms.js";
import { truncated } from "./new-keys.js";

/**
 * @typedef {import("./crypto-key.js").Slots} Slots
 * @typedef {(parameters: any, key: Slots, data: Uint8Array, decrypts: boolean) => Uint8Array} Encryption
 */

const EMPTY = new Uint8Array();

/** @type {Record<string, Encryption>} */
export const ENCRYPTIONS = {
  "AES-CBC"({ iv }, { material }, data, decrypts) {
    const cipher = { mode: "cbc", key: material, iv, decrypts };
    const output = decrypts ? unpadded(applyCipher(cipher, data)) : applyCipher(cipher, padded(data));
    if (output === undefined) throw new Error("the padding is wrong, and so is the key or the data");
    return output;
  },

  "AES-CTR": ({ counter, length }, { material }, data) =>
    applyCipher({ mode: "ctr", key: material, iv: counter, counter_bits: length }, data),

  "AES-GCM"({ iv, additionalData = EMPTY, tagLength = 128 }, { material }, data, decrypts) {
    const cipher = { mode: "gcm", key: material, iv };
    const tagBytes = tagLength / 8;
    if (!GCM_TAG_BYTES.includes(tagBytes)) throw new Error(`${tagLength} is not a valid AES-GCM tag length`);
    const ciphertext = decrypts ? data.subarray(0, -tagBytes) : applyCipher(cipher, data);
    const tag = authenticationTag(cipher, additionalData, ciphertext, tagBytes);
    if (!decrypts) return concatenate([ciphertext, tag]);
    if (!isSameInConstantTime(tag, data.subarray(-tagBytes))) throw new Error("unable to authenticate the data");
    return applyCipher(cipher, ciphertext);
  },

  "AES-KW": (_, { material }, data, decrypts) => applyCipher({ mode: "kw", key: material, decrypts }, data),

  "RSA-OAEP"({ label = EMPTY }, { algorithm, material }, data, decrypts) {
    const padding = { name: "oaep", hash: hashName(algorithm.hash), label: encoded(label) };
    return pairs.applyRsa(decrypts ? "private" : "public", material, padding, data);
  },
};

/** @param {any} parameters @param {Slots} key @param {Uint8Array} data @returns {[pairs.Scheme, Uint8Array]} */
function schemeAndInput({ name, hash: given, saltLength }, { algorithm }, data) {
  if (name === "Ed25519") return [{}, data];
  const hash = hashName(given ?? algorithm.hash);
  const padding = name === "RSA-PSS" ? { name: "pss", salt_length: saltLength } : undefined;
  return [{ hash, padding }, digest(hash, data)];
}

/** @param {any} parameters @param {Slots} key @param {Uint8Array} data */
export const sign = (parameters, key, data) =>
  parameters.name === "HMAC"
    ? hmac(hashName(key.algorithm.hash), key.material, data)
    : pairs.sign(key.material, ...schemeAndInput(parameters, key, data));

/** @param {any} parameters @param {Slots} key @param {Uint8Array} signature @param {Uint8Array} data */
export const verify = (parameters, key, signature, data) =>
  parameters.name === "HMAC"
    ? isSameInConstantTime(sign(parameters, key, data), signature)
    : pairs.verify(key.material, ...schemeAndInput(parameters, key, data), signature);

/** @param {Slots} key @param {Slots} peer @param {number | null} bits */
function agree(key, peer, bits) {
  const isPeer = peer.algorithm.name === key.algorithm.name && peer.material.crv === key.material.crv;
  if (peer.type !== "public" || !isPeer) {
    throw new DOMException("The peer's key must be public, and of the same algorithm and curve", "InvalidAccessError");
  }
  const secret = pairs.agree(key.material, peer.material);
  if (bits === null) return secret;
  if (bits > 8 * secret.length) throw new Error(`the shared secret has only ${8 * secret.length} bits`);
  return truncated(secret, bits);
}

/** @param {any} parameters @param {Slots} key @param {number | null} bits */
export function deriveBits({ name, hash, salt, info, iterations, public: peer }, key, bits) {
  if (peer) return agree(key, peer, bits);
  if (bits === null || bits % 8 !== 0) throw new Error(`${name} needs a length that is a multiple of 8`);
  if (name === "HKDF") return hkdf(hashName(hash), key.material, salt, info, bits / 8);
  if (iterations === 0) throw new Error("PBKDF2 needs at least one iteration");
  return pbkdf2(hashName(hash), key.material, salt, iterations, bits / 8);
}
