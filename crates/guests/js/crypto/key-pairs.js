// Public and private keys. Each is kept as a JSON Web Key that the host has checked.

import { concatenate } from "../support/bytes.js";
import { compute, computeJson, decoded, encoded, newSeed } from "./host.js";

/**
 * @typedef {Record<string, string>} Jwk
 * @typedef {{name: string, salt_length?: number, hash?: string, label?: string}} Padding
 * @typedef {{hash?: string, padding?: Padding, is_der?: boolean}} Scheme
 */

/** For each type, the members of a public key, and those that a private one adds. @type {Record<string, string[][]>} */
const MEMBERS = {
  RSA: [
    ["n", "e"],
    ["d", "p", "q", "dp", "dq", "qi"],
  ],
  EC: [["x", "y", "crv"], ["d"]],
  OKP: [["crv", "x"], ["d"]],
};

/** @param {Jwk} key @param {string[]} names @returns {Jwk} */
const pick = (key, names) => Object.fromEntries(["kty", ...names].map((name) => [name, key[name]]));

/** @param {Jwk} key */
export const publicPart = (key) => pick(key, MEMBERS[key.kty][0]);

/** Checks a key that a step has given. @param {any} given @returns {Jwk} */
export function readJwk(given) {
  if (!Object.hasOwn(MEMBERS, given.kty)) throw new Error("the key's kty must be RSA, EC or OKP");
  const names = given.d === undefined ? MEMBERS[given.kty][0] : MEMBERS[given.kty].flat();
  const absent = names.find((name) => typeof given[name] !== "string");
  if (absent !== undefined) throw new Error(`the key's member "${absent}" must be a string`);
  return computeJson("check_key", { key: pick(given, names) });
}

/** @param {string} format @param {Uint8Array} der @param {Uint8Array} [passphrase] @returns {Jwk} */
export const readDer = (format, der, passphrase) =>
  computeJson("read_key", { format, passphrase: passphrase && encoded(passphrase) }, der);

/** @param {string} format @param {Jwk} key @param {object} [encryption] */
export const writeDer = (format, key, encryption) => compute("write_key", { format, key, encryption });

/** @param {string} curve @param {Uint8Array} raw A secret or a point. @param {boolean} isPrivate @returns {Jwk} */
export const readRaw = (curve, raw, isPrivate) => computeJson("raw_key", { curve, is_private: isPrivate }, raw);

/** @param {Jwk} key */
export const pointOf = ({ kty, x, y }) =>
  kty === "EC" ? concatenate([Uint8Array.of(4), decoded(x), decoded(y)]) : decoded(x);

/** @param {Jwk} key */
export function modulusBits(key) {
  const modulus = decoded(key.n);
  return 8 * modulus.length - (Math.clz32(modulus[0]) - 24);
}

/** @param {string} curve @returns {Jwk} */
export const generateOnCurve = (curve) => computeJson("generate_key", { curve, seed: newSeed() });

/** @param {number} bits @param {number} exponent */
function findPrime(bits, exponent) {
  for (;;) {
    const prime = compute("find_prime", { bits, exponent, seed: newSeed() });
    if (prime.length > 0) return encoded(prime);
  }
}

/** @param {number} bits @param {number} exponent @returns {Jwk} */
export function generateRsa(bits, exponent) {
  const [p, q] = [Math.ceil(bits / 2), Math.floor(bits / 2)].map((half) => findPrime(half, exponent));
  return computeJson("key_of_primes", { p, q, exponent });
}

/** @param {Jwk} key @param {Scheme} scheme @param {Uint8Array} data The message for Ed25519, or else its digest. */
export const sign = (key, scheme, data) =>
  compute("sign", { key, scheme, seed: key.kty === "RSA" ? newSeed() : undefined }, data);

/** @param {Jwk} key @param {Scheme} scheme @param {Uint8Array} data @param {Uint8Array} signature @returns {boolean} */
export const verify = (key, scheme, data, signature) =>
  computeJson("verify", { key, scheme, signature: encoded(signature) }, data);

/** @param {"public" | "private"} half @param {Jwk} key @param {Padding} padding @param {Uint8Array} data */
export const applyRsa = (half, key, padding, data) =>
  compute(`apply_${half}_key`, { key, padding, seed: newSeed() }, data);

/** @param {Jwk} key @param {Jwk} peer */
export const agree = (key, peer) => compute("agree", { key, peer });
