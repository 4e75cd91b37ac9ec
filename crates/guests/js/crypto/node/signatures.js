// `sign`, `verify`, and their streams.

import { unsupported } from "../../core/errors.js";
import { codedError } from "../../support/coded-error.js";
import { refuseOptions } from "../../support/missing.js";
import { digest, HASHES } from "../hashing.js";
import * as pairs from "../key-pairs.js";
import { bytesOf, hashNamed, integerOf, output, wrongValue } from "./arguments.js";
import { constants } from "./constants.js";
import { jwkOf } from "./key-object.js";
import { LazyWritable, settle } from "./lazy-stream.js";
import { HashedMessage } from "./message.js";

const DEFAULT_HASH = "sha256";

/** @param {string} hash @param {any} options */
function paddingOf(hash, { padding = constants.RSA_PKCS1_PADDING, saltLength = constants.RSA_PSS_SALTLEN_AUTO }) {
  if (padding === constants.RSA_PKCS1_PADDING) return { name: "pkcs1" };
  if (padding !== constants.RSA_PKCS1_PSS_PADDING) throw unsupported(`the padding ${padding} for a signature`);
  if (saltLength === constants.RSA_PSS_SALTLEN_AUTO) return { name: "pss" };
  const length = saltLength === constants.RSA_PSS_SALTLEN_DIGEST ? HASHES[hash] : integerOf("saltLength", saltLength);
  return { name: "pss", salt_length: length };
}

/** @param {pairs.Jwk} key @param {string | undefined} hash @param {any} options @returns {pairs.Scheme} */
function schemeOf(key, hash, options) {
  refuseOptions("a signature", { context: options.context?.byteLength }, ["context"]);
  const { dsaEncoding = "der" } = options;
  if (dsaEncoding !== "der" && dsaEncoding !== "ieee-p1363") throw wrongValue("options.dsaEncoding", dsaEncoding);
  if (hash === undefined) return {};
  if (key.kty === "OKP") {
    throw codedError(Error, "ERR_CRYPTO_UNSUPPORTED_OPERATION", `${key.crv} takes no digest: name null`);
  }
  return key.kty === "RSA" ? { hash, padding: paddingOf(hash, options) } : { hash, is_der: dsaEncoding === "der" };
}

/**
 * @param {unknown} algorithm @param {unknown} data @param {unknown} given @param {"public" | "private"} half
 * @returns {[pairs.Jwk, pairs.Scheme, Uint8Array]}
 */
function prepare(algorithm, data, given, half) {
  const [message, key] = [bytesOf("data", data), jwkOf(given, half)];
  const hash = !algorithm && key.kty === "OKP" ? undefined : hashNamed(algorithm ?? DEFAULT_HASH);
  return [key, schemeOf(key, hash, given), hash ? digest(hash, message) : message];
}

/** @param {unknown} algorithm @param {unknown} data @param {unknown} key */
export const sign = (algorithm, data, key) => output(pairs.sign(...prepare(algorithm, data, key, "private")));

/** @param {unknown} algorithm @param {unknown} data @param {unknown} key @param {unknown} signature */
export const verify = (algorithm, data, key, signature) =>
  pairs.verify(...prepare(algorithm, data, key, "public"), bytesOf("signature", signature));

const FINISH = Symbol("finish");

class SignedStream extends LazyWritable {
  /** @type {HashedMessage | undefined} */
  #message;

  /** @param {unknown} algorithm @param {object} [options] */
  constructor(algorithm, options) {
    super(options);
    this.#message = new HashedMessage(hashNamed(algorithm));
  }

  #open() {
    if (this.#message === undefined) throw codedError(Error, "ERR_CRYPTO_INVALID_STATE", "Not initialised");
    return this.#message;
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    this.#open().add(bytesOf("data", data, encoding));
    return this;
  }

  /** @param {Uint8Array} chunk @param {string} encoding @param {Function} callback */
  _write(chunk, encoding, callback) {
    settle(callback, () => void this.update(chunk, encoding));
  }

  /** @param {unknown} given @param {"public" | "private"} half @returns {[pairs.Jwk, pairs.Scheme, Uint8Array]} */
  [FINISH](given, half) {
    const [message, key] = [this.#open(), jwkOf(given, half)];
    this.#message = undefined;
    return [key, schemeOf(key, message.hash, given), message.digest()];
  }
}

export class Sign extends SignedStream {
  /** @param {unknown} key @param {string} [encoding] */
  sign(key, encoding) {
    return output(pairs.sign(...this[FINISH](key, "private")), encoding);
  }
}

export class Verify extends SignedStream {
  /** @param {unknown} key @param {unknown} signature @param {string} [encoding] */
  verify(key, signature, encoding) {
    return pairs.verify(...this[FINISH](key, "public"), bytesOf("signature", signature, encoding));
  }
}
