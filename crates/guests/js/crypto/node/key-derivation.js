// PBKDF2, HKDF and scrypt.

import { asBuffer } from "../../support/buffer.js";
import { codedError } from "../../support/coded-error.js";
import { HASHES, hkdf, pbkdf2 } from "../hashing.js";
import { compute, encoded } from "../host.js";
import { bytesOf, hashNamed, integerOf } from "./arguments.js";
import { secretOf } from "./key-object.js";

const MAX_HKDF_BLOCKS = 255;
const DEFAULT_SCRYPT_MEMORY = 32 << 20;

/** @type {(password: unknown, salt: unknown, iterations: unknown, length: unknown, hash: unknown) => Uint8Array} */
export function pbkdf2Sync(password, salt, iterations, length, hash) {
  const inputs = /** @type {const} */ ([hashNamed(hash), bytesOf("password", password), bytesOf("salt", salt)]);
  return asBuffer(pbkdf2(...inputs, integerOf("iterations", iterations, 1), integerOf("keylen", length)));
}

/** @type {(hash: unknown, key: unknown, salt: unknown, info: unknown, length: unknown) => ArrayBufferLike} */
export function hkdfSync(name, key, salt, info, length) {
  const [hash, count] = [hashNamed(name), integerOf("length", length)];
  if (count > MAX_HKDF_BLOCKS * HASHES[hash]) {
    throw codedError(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
  }
  return hkdf(hash, secretOf("ikm", key), bytesOf("salt", salt), bytesOf("info", info), count).buffer;
}

/** @param {any} options @param {string} short @param {string} long @param {number} usual */
function scryptOption(options, short, long, usual) {
  if (options?.[short] !== undefined && options[long] !== undefined) {
    throw codedError(TypeError, "ERR_INCOMPATIBLE_OPTION_PAIR", `Option "${short}" cannot be used with "${long}"`);
  }
  return integerOf(short, options?.[short] ?? options?.[long] ?? 0) || usual;
}

/** @param {unknown} password @param {unknown} salt @param {unknown} length @param {any} [options] */
export function scryptSync(password, salt, length, options) {
  const n = scryptOption(options, "N", "cost", 16384);
  const r = scryptOption(options, "r", "blockSize", 8);
  const p = scryptOption(options, "p", "parallelization", 1);
  const invalid = (/** @type {string} */ cause) =>
    codedError(RangeError, "ERR_CRYPTO_INVALID_SCRYPT_PARAMS", `Invalid scrypt params: ${cause}`);
  if (n < 2 || (n & (n - 1)) !== 0 || n >= 2 ** (16 * r)) throw invalid("N must be a power of 2 below 2 ** (16 * r)");
  if (128 * r * (n + 2 + p) > (options?.maxmem || DEFAULT_SCRYPT_MEMORY)) throw invalid("memory limit exceeded");
  const fields = { salt: encoded(bytesOf("salt", salt)), log_n: Math.log2(n), r, p };
  return asBuffer(compute("scrypt", { ...fields, length: integerOf("keylen", length) }, bytesOf("password", password)));
}
