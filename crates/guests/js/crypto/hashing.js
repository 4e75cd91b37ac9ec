// Hashes, and the keys that are derived with them.

import { queryBytes } from "../core/abi.js";
import { concatenate } from "../support/bytes.js";
import { compute, encoded } from "./host.js";

/** The most that goes into one query, so that a step cannot keep the host busy. */
const PIECE_BYTES = 4 << 20;
const MAX_ROUNDS = 8192;

/** The bytes that each hash gives. @type {Record<string, number>} */
export const HASHES = {
  md5: 16,
  sha1: 20,
  sha224: 28,
  sha256: 32,
  sha384: 48,
  sha512: 64,
  "sha512-224": 28,
  "sha512-256": 32,
  "sha3-224": 28,
  "sha3-256": 32,
  "sha3-384": 48,
  "sha3-512": 64,
};

/**
 * The state of a hash after `data`.
 * @param {string} hash @param {Uint8Array} data @param {string} [state] That after what came before.
 */
export function absorb(hash, data, state) {
  for (let start = 0; start < data.length; start += PIECE_BYTES) {
    state = encoded(compute("digest", { hash, state, continues: true }, data.subarray(start, start + PIECE_BYTES)));
  }
  return state;
}

/** @param {string} hash @param {Uint8Array} data @param {string} [state] From `absorb`. */
export function digest(hash, data, state) {
  if (data.length > PIECE_BYTES) return compute("digest", { hash, state: absorb(hash, data, state) });
  if (state !== undefined) return compute("digest", { hash, state }, data);
  // Most messages are short, and then `compute` would be much of the cost.
  return queryBytes({ query: "crypto", operation: "digest", hash }, data);
}

/** @param {string} hash @param {Uint8Array} key @param {Uint8Array} data */
export const hmac = (hash, key, data) => compute("hmac", { hash, key: encoded(key) }, data);

/**
 * @param {string} hash
 * @param {Uint8Array} secret
 * @param {Uint8Array} salt
 * @param {Uint8Array} info
 * @param {number} length In bytes.
 */
export const hkdf = (hash, secret, salt, info, length) =>
  compute("hkdf", { hash, salt: encoded(salt), info: encoded(info), length }, secret);

/**
 * PBKDF2 as in RFC 8018, section 5.2.
 * @param {string} hash
 * @param {Uint8Array} password
 * @param {Uint8Array} salt
 * @param {number} iterations
 * @param {number} length In bytes.
 */
export function pbkdf2(hash, password, salt, iterations, length) {
  const key = new Uint8Array(length);
  for (let start = 0, number = 1; start < length; number++) {
    /** @type {Uint8Array} */
    let link = concatenate([salt, Uint8Array.of(number >>> 24, number >>> 16, number >>> 8, number)]);
    for (let left = iterations; left > 0; left -= MAX_ROUNDS) {
      const fields = { hash, key_length: password.length, rounds: Math.min(left, MAX_ROUNDS) };
      // The last link, and then the XOR of all links.
      const reply = compute("pbkdf2", fields, concatenate([password, link]));
      link = reply.subarray(0, reply.length / 2);
      for (let at = 0; at < link.length && start + at < length; at++) key[start + at] ^= reply[link.length + at];
    }
    start += link.length;
  }
  return key;
}
