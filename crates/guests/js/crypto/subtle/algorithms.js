// Web Crypto's algorithms: what each can do, and the parameters that it takes.

import { viewOf } from "../../support/bytes.js";
import { slotsOf } from "./crypto-key.js";
import { notSupported } from "./errors.js";

/**
 * @typedef {Record<string, (value: any) => unknown>} Members How each member of the parameters is read.
 * @typedef {object} Algorithm
 * @property {string} [kty] The type of its JSON Web Keys.
 * @property {Record<string, string[]>} [usages] For each type of key.
 * @property {Record<string, Members>} operations
 */

const USAGES = ["encrypt", "decrypt", "sign", "verify", "deriveKey", "deriveBits", "wrapKey", "unwrapKey"];

/** WebIDL's `[EnforceRange]`. @param {number} bits */
export const unsigned = (bits) => (/** @type {any} */ value) => {
  const number = Math.trunc(+value);
  if (number >= 0 && number < 2 ** bits) return number + 0;
  throw new TypeError(`expected a number from 0 to ${2 ** bits - 1}`);
};

/** @param {(value: any) => unknown} read */
const optional = (read) => (/** @type {unknown} */ value) => (value === undefined ? undefined : read(value));

/** @param {unknown} value */
function text(value) {
  if (value === undefined) throw new TypeError("expected a string");
  return `${value}`;
}

/** @param {unknown} value */
const hash = (value) => normalized(value, "digest");

/** The host's name for it. @param {{name: string}} algorithm */
export const hashName = ({ name }) => name.replace("SHA-", "sha");

const SIGNING = { public: ["verify"], private: ["sign"] };
const DERIVING = ["deriveKey", "deriveBits"];
const WRAPPING = ["wrapKey", "unwrapKey"];
const DIGEST = { operations: { digest: {} } };
const HMAC_KEY = { hash, length: optional(unsigned(32)) };
const AES_KEY = { length: unsigned(16) };
const RSA_KEYS = { generateKey: { hash, modulusLength: unsigned(32), publicExponent: viewOf }, importKey: { hash } };
const EC_KEYS = { generateKey: { namedCurve: text }, importKey: { namedCurve: text } };
const OKP_KEYS = { generateKey: {}, importKey: {} };

/** @param {Members} [members] Without them it only wraps keys. @returns {Algorithm} */
const aes = (members) => ({
  kty: "oct",
  usages: { secret: members ? ["encrypt", "decrypt", ...WRAPPING] : WRAPPING },
  operations: {
    generateKey: AES_KEY,
    importKey: {},
    deriveKey: AES_KEY,
    wrapKey: members ?? {},
    ...(members && { encrypt: members }),
  },
});

/** @param {string} kty @param {object} keys @param {Members} sign @returns {Algorithm} */
const signature = (kty, keys, sign) => ({ kty, usages: SIGNING, operations: { ...keys, sign } });

/** @param {string} kty @param {object} keys @returns {Algorithm} */
const agreement = (kty, keys) => ({
  kty,
  usages: { public: [], private: DERIVING },
  operations: { ...keys, deriveBits: { public: slotsOf } },
});

/** @param {Members} deriveBits @returns {Algorithm} */
const derivation = (deriveBits) => ({
  usages: { secret: DERIVING },
  operations: { importKey: {}, deriveKey: {}, deriveBits },
});

/**
 * `encrypt`, `sign` and `wrapKey` also stand for their inverses, and `deriveKey` for the key that is derived.
 * @type {Record<string, Algorithm>}
 */
export const ALGORITHMS = {
  "SHA-1": DIGEST,
  "SHA-256": DIGEST,
  "SHA-384": DIGEST,
  "SHA-512": DIGEST,
  "AES-CBC": aes({ iv: viewOf }),
  "AES-CTR": aes({ counter: viewOf, length: unsigned(8) }),
  "AES-GCM": aes({ additionalData: optional(viewOf), iv: viewOf, tagLength: optional(unsigned(8)) }),
  "AES-KW": aes(),
  HMAC: {
    kty: "oct",
    usages: { secret: ["sign", "verify"] },
    operations: { generateKey: HMAC_KEY, importKey: HMAC_KEY, deriveKey: HMAC_KEY, sign: {} },
  },
  "RSA-OAEP": {
    kty: "RSA",
    usages: { public: ["encrypt", "wrapKey"], private: ["decrypt", "unwrapKey"] },
    operations: { ...RSA_KEYS, encrypt: { label: optional(viewOf) }, wrapKey: { label: optional(viewOf) } },
  },
  "RSASSA-PKCS1-v1_5": signature("RSA", RSA_KEYS, {}),
  "RSA-PSS": signature("RSA", RSA_KEYS, { saltLength: unsigned(32) }),
  ECDSA: signature("EC", EC_KEYS, { hash }),
  Ed25519: signature("OKP", OKP_KEYS, {}),
  ECDH: agreement("EC", EC_KEYS),
  X25519: agreement("OKP", OKP_KEYS),
  HKDF: derivation({ hash, info: viewOf, salt: viewOf }),
  PBKDF2: derivation({ hash, iterations: unsigned(32), salt: viewOf }),
};

const NAMES = new Map(Object.keys(ALGORITHMS).map((name) => [name.toLowerCase(), name]));

/**
 * The parameters that `given` has for `operation`, with the algorithm's name in its own case.
 * @param {any} given @param {string} operation @returns {any}
 */
export function normalized(given, operation) {
  if (given === undefined) throw new TypeError("expected an algorithm");
  const fields = Object(given) === given ? given : { name: given };
  const givenName = member(fields, "name", text);
  const name = NAMES.get(givenName.replace(/[A-Z]+/g, (/** @type {string} */ letters) => letters.toLowerCase()));
  const members = name && ALGORITHMS[name].operations[operation];
  if (!members) throw notSupported(`the algorithm ${givenName} for crypto.subtle.${operation}`);
  /** @type {Record<string, unknown>} */
  const parameters = { name };
  for (const [key, read] of Object.entries(members)) parameters[key] = member(fields, key, read);
  return parameters;
}

/** @param {any} fields @param {string} key @param {(value: any) => any} read */
function member(fields, key, read) {
  const value = fields[key];
  try {
    return read(value);
  } catch (error) {
    throw error instanceof TypeError ? new TypeError(`the algorithm's member "${key}": ${error.message}`) : error;
  }
}

/** In the standard's order, and each once. @param {any} given */
export function usagesOf(given) {
  if (Object(given) !== given) throw new TypeError("expected a list of key usages");
  const usages = [...given].map(String);
  const unknown = usages.find((usage) => !USAGES.includes(usage));
  if (unknown !== undefined) throw new TypeError(`"${unknown}" is not a key usage`);
  return USAGES.filter((usage) => usages.includes(usage));
}

/** @param {string[]} usages @param {string[]} allowed @param {string} name */
export function requireUsages(usages, allowed, name) {
  const wrong = usages.find((usage) => !allowed.includes(usage));
  if (wrong !== undefined) throw new DOMException(`This ${name} key cannot have the usage ${wrong}`, "SyntaxError");
}

/** @param {string} curve */
export function requireCurve(curve) {
  if (!["P-256", "P-384", "P-521"].includes(curve)) throw notSupported(`the curve ${curve} of crypto.subtle`);
}
