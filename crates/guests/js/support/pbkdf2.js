import { queryBytes } from "../core/abi.js";
import { concatenate } from "./bytes.js";

/** The most that the host chains in one query, so that a step cannot keep it busy. */
const MAX_ROUNDS = 8192;

/**
 * PBKDF2 as in RFC 8018, section 5.2.
 * @param {string} algorithm
 * @param {Uint8Array} password
 * @param {Uint8Array} salt
 * @param {number} iterations
 * @param {number} length In bytes.
 */
export function pbkdf2(algorithm, password, salt, iterations, length) {
  const key = new Uint8Array(length);
  for (let start = 0, number = 1; start < length; number++) {
    /** @type {Uint8Array} */
    let link = concatenate([salt, Uint8Array.of(number >>> 24, number >>> 16, number >>> 8, number)]);
    for (let left = iterations; left > 0; left -= MAX_ROUNDS) {
      const question = { query: "pbkdf2", algorithm, key_length: password.length, rounds: Math.min(left, MAX_ROUNDS) };
      // The last link, and then the XOR of all links.
      const reply = queryBytes(question, concatenate([password, link]));
      link = reply.subarray(0, reply.length / 2);
      for (let at = 0; at < link.length && start + at < length; at++) key[start + at] ^= reply[link.length + at];
    }
    start += link.length;
  }
  return key;
}
