// Web Crypto: random values, digests, HMAC and PBKDF2.

import { unsupported } from "../core/errors.js";
import { showAs } from "../core/inspect.js";
import { digest, fillRandom, hmac, isSameInConstantTime, viewOf } from "../support/bytes.js";
import { guarded } from "../support/missing.js";
import { pbkdf2 } from "../support/pbkdf2.js";

const MAX_RANDOM_BYTES = 65536;

/** @typedef {string | {name: string, hash?: any}} Algorithm */
/** @typedef {{name: string, hash: Algorithm, salt: unknown, iterations: number}} Derivation */

/** @type {WeakMap<CryptoKey, Uint8Array>} */
const secrets = new WeakMap();

export class CryptoKey {
  type = "secret";

  /**
   * @param {{name: string, hash?: any, length?: number}} algorithm
   * @param {boolean} extractable
   * @param {string[]} usages
   */
  constructor(algorithm, extractable, usages) {
    this.extractable = extractable;
    this.algorithm = algorithm;
    this.usages = usages;
  }
}

showAs(CryptoKey);

/** @param {Algorithm} algorithm */
const nameOf = (algorithm) => String(typeof algorithm === "string" ? algorithm : algorithm?.name).toUpperCase();

/** @param {Algorithm} algorithm */
function digestName(algorithm) {
  const name = nameOf(algorithm);
  if (!/^SHA-(1|256|384|512)$/.test(name)) throw unsupported(`the digest ${name} of crypto.subtle`);
  return name.replace("SHA-", "sha");
}

/** @param {Algorithm} algorithm @param {string} format */
function requireRawHmac(algorithm, format = "raw") {
  if (nameOf(algorithm) !== "HMAC") throw unsupported(`the algorithm ${nameOf(algorithm)} of crypto.subtle`);
  if (format !== "raw") throw unsupported(`the key format ${format} of crypto.subtle`);
}

/** @param {CryptoKey} key */
function secretOf(key) {
  const secret = secrets.get(key);
  if (secret === undefined) throw new TypeError("expected a CryptoKey");
  return secret;
}

/** @param {Uint8Array} secret @param {ConstructorParameters<typeof CryptoKey>} description */
function keyOf(secret, ...[algorithm, extractable, usages]) {
  const key = new CryptoKey(algorithm, extractable, [...usages]);
  secrets.set(key, secret);
  return key;
}

/** @param {Uint8Array} secret @param {Algorithm} hash @param {boolean} extractable @param {string[]} usages */
function hmacKey(secret, hash, extractable, usages) {
  digestName(hash);
  if (secret.length === 0) throw new DOMException("Zero-length key is not supported", "DataError");
  return keyOf(secret, { name: "HMAC", hash: { name: nameOf(hash) }, length: secret.length * 8 }, extractable, usages);
}

/** @param {string} usage @param {Algorithm} algorithm @param {CryptoKey} key */
function secretFor(usage, algorithm, key) {
  const secret = secretOf(key);
  if (key.usages.includes(usage) && key.algorithm.name === nameOf(algorithm)) return secret;
  throw new DOMException(`Unable to use this key to ${usage}`, "InvalidAccessError");
}

/** @param {string} usage @param {Derivation} algorithm @param {CryptoKey} key @param {number} bits */
function derivedFor(usage, algorithm, key, bits) {
  if (nameOf(algorithm) !== "PBKDF2") throw unsupported(`deriving a key with ${nameOf(algorithm)} in crypto.subtle`);
  const password = secretFor(usage, algorithm, key);
  const iterations = Math.trunc(algorithm.iterations);
  if (!(iterations >= 1 && iterations < 2 ** 32 && typeof bits === "number" && bits >= 0 && bits % 8 === 0)) {
    throw new DOMException("PBKDF2 needs iterations, and a length that is a multiple of 8", "OperationError");
  }
  return pbkdf2(digestName(algorithm.hash), password, viewOf(algorithm.salt), iterations, bits / 8);
}

/** @param {string} usage @param {Algorithm} algorithm @param {CryptoKey} key @param {unknown} data */
function signatureFor(usage, algorithm, key, data) {
  requireRawHmac(algorithm);
  const secret = secretFor(usage, algorithm, key);
  return hmac(digestName(key.algorithm.hash), secret, viewOf(data));
}

const subtle = guarded("crypto.subtle", {
  /** @param {Algorithm} algorithm @param {unknown} data */
  digest: async (algorithm, data) => digest(digestName(algorithm), viewOf(data)).buffer,

  /**
   * @param {string} format
   * @param {unknown} data
   * @param {{name: string, hash: Algorithm}} algorithm
   * @param {boolean} extractable
   * @param {string[]} usages
   */
  async importKey(format, data, algorithm, extractable, usages) {
    if (nameOf(algorithm) !== "PBKDF2" || format !== "raw") {
      requireRawHmac(algorithm, format);
      return hmacKey(viewOf(data).slice(), algorithm.hash, extractable, usages);
    }
    if (extractable) throw new DOMException("PBKDF2 keys are not extractable", "SyntaxError");
    return keyOf(viewOf(data).slice(), { name: "PBKDF2" }, false, usages);
  },

  /** @param {Derivation} algorithm @param {CryptoKey} key @param {number} length In bits. */
  deriveBits: async (algorithm, key, length) => derivedFor("deriveBits", algorithm, key, length).buffer,

  /**
   * @param {Derivation} algorithm
   * @param {CryptoKey} key
   * @param {{name: string, hash: Algorithm, length?: number}} target
   * @param {boolean} extractable
   * @param {string[]} usages
   */
  async deriveKey(algorithm, key, target, extractable, usages) {
    requireRawHmac(target);
    const blockBits = ["sha1", "sha256"].includes(digestName(target.hash)) ? 512 : 1024;
    const secret = derivedFor("deriveKey", algorithm, key, target.length ?? blockBits);
    return hmacKey(secret, target.hash, extractable, usages);
  },

  /** @param {string} format @param {CryptoKey} key */
  async exportKey(format, key) {
    requireRawHmac(key.algorithm, format);
    if (!key.extractable) throw new DOMException("key is not extractable", "InvalidAccessError");
    return secretOf(key).slice().buffer;
  },

  /** @param {Algorithm} algorithm @param {CryptoKey} key @param {unknown} data */
  sign: async (algorithm, key, data) => signatureFor("sign", algorithm, key, data).buffer,

  /** @param {Algorithm} algorithm @param {CryptoKey} key @param {unknown} signature @param {unknown} data */
  verify: async (algorithm, key, signature, data) =>
    isSameInConstantTime(signatureFor("verify", algorithm, key, data), viewOf(signature)),
});

// Scripts for Bun and Deno often reach for Node's functions here without importing them.
export const crypto = guarded("crypto", {
  subtle,

  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    if (!/(Int|Uint)\d+(Clamped)?Array\]$/.test(Object.prototype.toString.call(array))) {
      throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
    }
    if (array.byteLength > MAX_RANDOM_BYTES) {
      throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
    }
    fillRandom(viewOf(array));
    return array;
  },

  randomUUID() {
    const bytes = fillRandom(new Uint8Array(16));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
});
