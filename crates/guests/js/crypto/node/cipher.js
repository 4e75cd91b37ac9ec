// `Cipheriv` and `Decipheriv`.

import { unsupported } from "../../core/errors.js";
import { asBuffer } from "../../support/buffer.js";
import { codedError } from "../../support/coded-error.js";
import { StringDecoder } from "../../support/string-decoder.js";
import { BLOCK_BYTES, GCM_TAG_BYTES } from "../ciphers.js";
import { bytesOf, wrongType } from "./arguments.js";
import { Authenticated, Blocks, KeyStream } from "./cipher-modes.js";
import { secretOf } from "./key-object.js";
import { LazyTransform, settle } from "./lazy-stream.js";

const CHACHA = "chacha20-poly1305";
/** GCM takes other lengths too. @type {Record<string, number>} */
const IV_BYTES = { cbc: BLOCK_BYTES, ctr: BLOCK_BYTES, ecb: 0, gcm: 12, [CHACHA]: 12 };

export const CIPHERS = [
  ...[128, 192, 256].flatMap((bits) => ["cbc", "ctr", "ecb", "gcm"].map((mode) => `aes-${bits}-${mode}`)),
  "aes128",
  "aes192",
  "aes256",
  CHACHA,
];

/** @param {unknown} given */
function cipherNamed(given) {
  if (typeof given !== "string") throw wrongType("cipher", "a string");
  const name = given.toLowerCase();
  if (!CIPHERS.includes(name)) throw unsupported(`the cipher ${given}`);
  if (name === CHACHA) return { mode: name, keyBytes: 32 };
  const [, bits, mode = "cbc"] = /(\d+)(?:-(.+))?/.exec(name) ?? [];
  return { mode, keyBytes: Number(bits) / 8 };
}

/** @param {unknown} length */
const wrongTagLength = (length) =>
  codedError(TypeError, "ERR_CRYPTO_INVALID_AUTH_TAG", `Invalid authentication tag length: ${length}`);

/** @param {string} operation */
const wrongState = (operation) =>
  codedError(Error, "ERR_CRYPTO_INVALID_STATE", `Invalid state for operation ${operation}`);

/** @param {boolean} decrypts @param {any[]} values Those of `createCipheriv`. */
function modeFor(decrypts, [name, givenKey, givenIv, options]) {
  const { mode, keyBytes } = cipherNamed(name);
  const key = secretOf("key", givenKey, options?.encoding);
  const iv = givenIv === null ? new Uint8Array() : bytesOf("iv", givenIv).slice();
  if (mode === "gcm" ? iv.length === 0 : iv.length !== IV_BYTES[mode]) {
    throw codedError(TypeError, "ERR_CRYPTO_INVALID_IV", "Invalid initialization vector");
  }
  if (key.length !== keyBytes) throw codedError(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
  const cipher = { mode, key, iv, decrypts };
  if (mode === "cbc" || mode === "ecb") return new Blocks(cipher);
  if (mode === "ctr") return new KeyStream(cipher);
  const tagBytes = options?.authTagLength ?? BLOCK_BYTES;
  const isInRange = Number.isInteger(tagBytes) && tagBytes >= 1 && tagBytes <= BLOCK_BYTES;
  if (!(mode === CHACHA ? isInRange : GCM_TAG_BYTES.includes(tagBytes))) throw wrongTagLength(tagBytes);
  return new Authenticated(cipher, tagBytes);
}

class CipherStream extends LazyTransform {
  #mode;
  #isFinal = false;
  /** @type {any} */
  #decoder;

  /** @param {boolean} decrypts @param {any[]} values */
  constructor(decrypts, values) {
    super(values[3]);
    this.#mode = modeFor(decrypts, values);
  }

  /** A character or a group of Base64 may span two pieces. @param {Uint8Array} bytes @param {string} [encoding] */
  #output(bytes, encoding) {
    if (!encoding || encoding === "buffer") return asBuffer(bytes);
    /** @type {any} */
    const decoder = new StringDecoder(encoding);
    this.#decoder ??= decoder;
    if (this.#decoder.encoding !== decoder.encoding) {
      throw codedError(TypeError, "ERR_INVALID_ARG_VALUE", "The output encoding cannot be changed");
    }
    return this.#isFinal ? this.#decoder.end(asBuffer(bytes)) : this.#decoder.write(asBuffer(bytes));
  }

  /** @param {unknown} data @param {string} [inputEncoding] @param {string} [outputEncoding] */
  update(data, inputEncoding, outputEncoding) {
    if (this.#isFinal) throw new Error("Trying to add data in unsupported state");
    return this.#output(this.#mode.update(bytesOf("data", data, inputEncoding)), outputEncoding);
  }

  /** @param {string} [encoding] */
  final(encoding) {
    if (this.#isFinal) throw wrongState("final");
    this.#isFinal = true;
    return this.#output(this.#mode.final(), encoding);
  }

  /** @param {unknown} [pads] */
  setAutoPadding(pads) {
    if (this.#isFinal) throw wrongState("setAutoPadding");
    if (this.#mode instanceof Blocks) this.#mode.pads = Boolean(pads);
    return this;
  }

  /** @param {unknown} data @param {{encoding?: string}} [options] */
  setAAD(data, options) {
    const mode = this.#mode;
    if (!(mode instanceof Authenticated) || mode.length > 0 || this.#isFinal) throw wrongState("setAAD");
    mode.associated.push(bytesOf("buffer", data, options?.encoding).slice());
    return this;
  }

  getAuthTag() {
    const mode = this.#mode;
    if (!(mode instanceof Authenticated) || mode.cipher.decrypts || !mode.tag) throw wrongState("getAuthTag");
    return asBuffer(mode.tag.slice());
  }

  /** @param {unknown} data @param {string} [encoding] */
  setAuthTag(data, encoding) {
    const [mode, tag] = [this.#mode, bytesOf("buffer", data, encoding)];
    if (!(mode instanceof Authenticated) || !mode.cipher.decrypts || mode.tag || this.#isFinal) {
      throw wrongState("setAuthTag");
    }
    if (tag.length !== mode.tagBytes) throw wrongTagLength(tag.length);
    mode.tag = tag.slice();
    return this;
  }

  /** @param {Uint8Array} chunk @param {string} encoding @param {Function} callback */
  _transform(chunk, encoding, callback) {
    settle(callback, () => this.update(chunk, encoding));
  }

  /** @param {Function} callback */
  _flush(callback) {
    settle(callback, () => this.final());
  }
}

export class Cipheriv extends CipherStream {
  /** @param {any[]} values The cipher's name, the key, the IV and options. */
  constructor(...values) {
    super(false, values);
  }
}

export class Decipheriv extends CipherStream {
  /** @param {any[]} values */
  constructor(...values) {
    super(true, values);
  }
}
