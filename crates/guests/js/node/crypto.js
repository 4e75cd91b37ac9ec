import { HASHES } from "../crypto/hashing.js";
import { withCallback, withOptionalCallback } from "../crypto/node/arguments.js";
import { Cipheriv, CIPHERS, Decipheriv } from "../crypto/node/cipher.js";
import { constants } from "../crypto/node/constants.js";
import { generateKeyPair, generateKeyPairSync, generateKeySync } from "../crypto/node/generation.js";
import { hash, Hash, Hmac } from "../crypto/node/hash.js";
import { diffieHellman, ECDH } from "../crypto/node/key-agreement.js";
import { hkdfSync, pbkdf2Sync, scryptSync } from "../crypto/node/key-derivation.js";
import { createPrivateKey, createPublicKey, createSecretKey, CURVES, KeyObject } from "../crypto/node/key-object.js";
import { randomBytes, randomFillSync, randomInt } from "../crypto/node/random.js";
import { privateDecrypt, privateEncrypt, publicDecrypt, publicEncrypt } from "../crypto/node/rsa-encryption.js";
import { sign, Sign, verify, Verify } from "../crypto/node/signatures.js";
import { isSameInConstantTime, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { guarded } from "../support/missing.js";
import { crypto } from "../web/crypto.js";

/**
 * Not an arrow function, since older code calls these with `new`.
 * @param {new (...values: any[]) => object} Class
 */
const creating = (Class) =>
  function (/** @type {unknown[]} */ ...values) {
    return new Class(...values);
  };

/** The most used, and so without the cost of spreading. @param {unknown} algorithm @param {object} [options] */
function createHash(algorithm, options) {
  return new Hash(algorithm, options);
}

export default guarded("node:crypto", {
  webcrypto: crypto,
  subtle: crypto.subtle,
  constants: guarded("node:crypto.constants", constants),
  getCiphers: () => [...CIPHERS],
  getCurves: () => Object.values(CURVES).sort(),
  getFips: () => 0,
  getHashes: () => Object.keys(HASHES).sort(),

  Hash,
  Hmac,
  createHash,
  createHmac: creating(Hmac),
  hash,

  Cipheriv,
  Decipheriv,
  createCipheriv: creating(Cipheriv),
  createDecipheriv: creating(Decipheriv),

  KeyObject,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  generateKey: withCallback(generateKeySync),
  generateKeyPair,
  generateKeyPairSync,
  generateKeySync,

  Sign,
  Verify,
  createSign: creating(Sign),
  createVerify: creating(Verify),
  sign: withOptionalCallback(sign),
  verify: withOptionalCallback(verify),

  privateDecrypt,
  privateEncrypt,
  publicDecrypt,
  publicEncrypt,

  ECDH,
  createECDH: creating(ECDH),
  diffieHellman: withOptionalCallback(diffieHellman),

  hkdf: withCallback(hkdfSync),
  hkdfSync,
  pbkdf2: withCallback(pbkdf2Sync),
  pbkdf2Sync,
  scrypt: withCallback(scryptSync),
  scryptSync,

  getRandomValues: crypto.getRandomValues,
  randomUUID: crypto.randomUUID,
  randomBytes: withOptionalCallback(randomBytes),
  pseudoRandomBytes: withOptionalCallback(randomBytes),
  randomFill: withCallback(randomFillSync),
  randomFillSync,
  randomInt: withOptionalCallback(randomInt),

  /** @param {ArrayBufferView} left @param {ArrayBufferView} right */
  timingSafeEqual(left, right) {
    if (viewOf(left).length === viewOf(right).length) return isSameInConstantTime(viewOf(left), viewOf(right));
    throw codedError(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
  },
});
