import { unsupported } from "../core/errors.js";
import { asBuffer } from "../support/buffer.js";
import { concatenate, digest, DIGESTS, fillRandom, hmac, isSameInConstantTime, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { toBytes } from "../support/encodings.js";
import { guarded } from "../support/missing.js";
import { pbkdf2 } from "../support/pbkdf2.js";
import { encryptOaep } from "../support/rsa.js";
import { crypto } from "../web/crypto.js";

const RANDOM_INT_LIMIT = 2 ** 48;
const constants = { RSA_PKCS1_PADDING: 1, RSA_NO_PADDING: 3, RSA_PKCS1_OAEP_PADDING: 4 };

/** @param {string} name */
function algorithmNamed(name) {
  const algorithm = String(name)
    .toLowerCase()
    .replace(/^rsa-|-/g, "");
  if (!DIGESTS.includes(algorithm)) throw unsupported(`the digest ${name}`);
  return algorithm;
}

/** The host digests in one piece, so the input is kept until then. */
class Hash {
  /** @type {Uint8Array[] | undefined} */
  #chunks = [];
  #compute;

  /** @param {(data: Uint8Array) => Uint8Array} compute */
  constructor(compute) {
    this.#compute = compute;
  }

  #pending() {
    if (this.#chunks === undefined) throw codedError(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#chunks;
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    this.#pending().push(toBytes(data, encoding).slice());
    return this;
  }

  copy() {
    return new Hash(this.#compute).update(concatenate(this.#pending()));
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const result = asBuffer(this.#compute(concatenate(this.#pending())));
    this.#chunks = undefined;
    return encoding && encoding !== "buffer" ? result.toString(encoding) : result;
  }
}

/** @param {string} name */
function createHash(name) {
  const algorithm = algorithmNamed(name);
  return new Hash((data) => digest(algorithm, data));
}

/** @param {string} name @param {unknown} key @param {{encoding?: string}} [options] */
function createHmac(name, key, options) {
  const [algorithm, secret] = [algorithmNamed(name), toBytes(key, options?.encoding).slice()];
  return new Hash((data) => hmac(algorithm, secret, data));
}

/** @param {unknown} result @param {Function | undefined} callback */
const deliver = (result, callback) => (callback ? queueMicrotask(() => callback(null, result)) : result);

/** @param {any[]} values An optional minimum, a maximum that is excluded, and an optional callback. */
function randomInt(...values) {
  const callback = typeof values.at(-1) === "function" ? values.pop() : undefined;
  const [min, max] = values.length > 1 ? values : [0, values[0]];
  const span = max - min;
  if (![min, max].every(Number.isSafeInteger) || span <= 0 || span >= RANDOM_INT_LIMIT) {
    throw codedError(RangeError, "ERR_OUT_OF_RANGE", "randomInt needs integers with 0 < max - min < 2 ** 48");
  }
  // Draws beyond the last whole multiple of the span would favour low numbers.
  for (;;) {
    const draw = fillRandom(new Uint8Array(6)).reduce((number, byte) => number * 256 + byte, 0);
    if (draw < RANDOM_INT_LIMIT - (RANDOM_INT_LIMIT % span)) return deliver(min + (draw % span), callback);
  }
}

/**
 * @param {unknown} password
 * @param {unknown} salt
 * @param {number} iterations
 * @param {number} length
 * @param {string} name
 */
function pbkdf2Sync(password, salt, iterations, length, name) {
  if (typeof name !== "string") throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the digest must be a string");
  if (![iterations - 1, length].every((count) => Number.isInteger(count) && count >= 0 && count < 2 ** 31)) {
    throw codedError(RangeError, "ERR_OUT_OF_RANGE", "pbkdf2 needs integers with iterations > 0 and keylen >= 0");
  }
  return asBuffer(pbkdf2(algorithmNamed(name), toBytes(password), toBytes(salt), iterations, length));
}

/** A client of MySQL sends its password this way if there is no TLS. @param {any} given @param {unknown} data */
function publicEncrypt(given, data) {
  const { key = given, padding = constants.RSA_PKCS1_OAEP_PADDING, oaepHash = "sha1", oaepLabel = "" } = given;
  if (padding !== constants.RSA_PKCS1_OAEP_PADDING) throw unsupported("node:crypto.publicEncrypt without OAEP");
  return asBuffer(encryptOaep(toBytes(key), algorithmNamed(oaepHash), toBytes(oaepLabel), toBytes(data)));
}

export default guarded("node:crypto", {
  ...crypto,
  webcrypto: crypto,
  constants: guarded("node:crypto.constants", constants),
  createHash,
  createHmac,
  pbkdf2Sync,
  publicEncrypt,
  randomInt,
  /** @type {(...values: [...Parameters<typeof pbkdf2Sync>, Function]) => void} */
  pbkdf2(password, salt, iterations, length, name, callback) {
    if (typeof callback !== "function") throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "pbkdf2 needs a callback");
    deliver(pbkdf2Sync(password, salt, iterations, length, name), callback);
  },
  getHashes: () => [...DIGESTS],
  /** @param {string} name @param {unknown} data */
  hash: (name, data, encoding = "hex") => createHash(name).update(data).digest(encoding),
  /** @param {number} size @param {Function} [callback] */
  randomBytes: (size, callback) => deliver(asBuffer(fillRandom(new Uint8Array(size))), callback),
  /** @param {any} target @param {number} [size] */
  randomFillSync(target, offset = 0, size) {
    const width = target.BYTES_PER_ELEMENT ?? 1;
    fillRandom(viewOf(target).subarray(offset * width, size === undefined ? undefined : (offset + size) * width));
    return target;
  },
  /** @param {ArrayBufferView} left @param {ArrayBufferView} right */
  timingSafeEqual(left, right) {
    if (viewOf(left).length === viewOf(right).length) return isSameInConstantTime(viewOf(left), viewOf(right));
    throw codedError(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
  },
});
