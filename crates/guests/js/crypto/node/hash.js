// `Hash` and `Hmac`.

import { unsupported } from "../../core/errors.js";
import { concatenate } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { digest, HASHES, hmac } from "../hashing.js";
import { bytesOf, hashNamed, output } from "./arguments.js";
import { secretOf } from "./key-object.js";
import { LazyTransform, settle } from "./lazy-stream.js";
import { HashedMessage } from "./message.js";

const finalized = () => codedError(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");

/** @param {string} hash @param {any} options */
function requireOwnLength(hash, options) {
  if ((options?.outputLength ?? HASHES[hash]) !== HASHES[hash]) throw unsupported(`another outputLength for ${hash}`);
}

export class Hash extends LazyTransform {
  /** @type {HashedMessage | undefined} */
  #message;

  /** @param {unknown} algorithm @param {object} [options] */
  constructor(algorithm, options) {
    super(options);
    this.#message = algorithm instanceof Hash ? algorithm.#open().copy() : new HashedMessage(hashNamed(algorithm));
    if (options) requireOwnLength(this.#message.hash, options);
  }

  #open() {
    if (this.#message === undefined) throw finalized();
    return this.#message;
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    this.#open().add(bytesOf("data", data, encoding));
    return this;
  }

  /** @param {object} [options] */
  copy(options) {
    return new Hash(this, options);
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const result = this.#open().digest();
    this.#message = undefined;
    return output(result, encoding);
  }

  /** @param {Uint8Array} chunk @param {string} encoding @param {Function} callback */
  _transform(chunk, encoding, callback) {
    settle(callback, () => void this.update(chunk, encoding));
  }

  /** `digest` still works after a `pipeline`. @param {Function} callback */
  _flush(callback) {
    settle(callback, () => this.#message && output(this.#message.digest()));
  }
}

/** The host takes an HMAC's message in one piece, so it is kept until then. */
export class Hmac extends LazyTransform {
  /** @type {Uint8Array[] | undefined} */
  #chunks = [];
  #hash;
  #key;

  /** @param {unknown} algorithm @param {unknown} key @param {{encoding?: string}} [options] */
  constructor(algorithm, key, options) {
    super(options);
    this.#hash = hashNamed(algorithm);
    this.#key = secretOf("key", key, options?.encoding);
  }

  #signature() {
    const chunks = this.#chunks;
    if (chunks === undefined) return new Uint8Array();
    return hmac(this.#hash, this.#key, chunks.length === 1 ? chunks[0] : concatenate(chunks));
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    if (this.#chunks === undefined) throw finalized();
    this.#chunks.push(bytesOf("data", data, encoding).slice());
    return this;
  }

  /** As in Node, a second one is empty. @param {string} [encoding] */
  digest(encoding) {
    const result = this.#signature();
    this.#chunks = undefined;
    return output(result, encoding);
  }

  /** @param {Uint8Array} chunk @param {string} encoding @param {Function} callback */
  _transform(chunk, encoding, callback) {
    settle(callback, () => void this.update(chunk, encoding));
  }

  /** @param {Function} callback */
  _flush(callback) {
    settle(callback, () => output(this.#signature()));
  }
}

/** @param {unknown} algorithm @param {unknown} data @param {any} [options] Or only the encoding. */
export function hash(algorithm, data, options) {
  const name = hashNamed(algorithm);
  requireOwnLength(name, options);
  const encoding = typeof options === "string" ? options : options?.outputEncoding;
  return output(digest(name, bytesOf("data", data)), encoding ?? "hex");
}
