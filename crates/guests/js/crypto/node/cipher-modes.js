// What a cipher remembers between the pieces of a message. Each gives its output when OpenSSL would.

import { unsupported } from "../../core/errors.js";
import { concatenate, isSameInConstantTime } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { applyCipher, authenticationTag, BLOCK_BYTES, padded, unpadded } from "../ciphers.js";

/** @typedef {import("../ciphers.js").Cipher} Cipher */

/** The most that a query takes, and a tag is computed in one. */
const MAX_AUTHENTICATED_BYTES = 32 << 20;
const EMPTY = new Uint8Array();

/** ECB and CBC. */
export class Blocks {
  pads = true;
  /** @type {Uint8Array} */
  #held = EMPTY;
  #cipher;

  /** @param {Cipher} cipher */
  constructor(cipher) {
    this.#cipher = cipher;
  }

  /** @param {Uint8Array} blocks */
  #apply(blocks) {
    if (blocks.length === 0) return EMPTY;
    const result = applyCipher(this.#cipher, blocks);
    this.#cipher.iv = (this.#cipher.decrypts ? blocks : result).slice(-BLOCK_BYTES);
    return result;
  }

  /** @param {Uint8Array} data */
  update(data) {
    const input = this.#held.length === 0 ? data : concatenate([this.#held, data]);
    // The last whole block may be the one with the padding.
    const usable = this.#cipher.decrypts && this.pads ? Math.max(input.length - 1, 0) : input.length;
    const end = usable - (usable % BLOCK_BYTES);
    const result = this.#apply(input.subarray(0, end));
    this.#held = input.slice(end);
    return result;
  }

  final() {
    if (this.pads && !this.#cipher.decrypts) return this.#apply(padded(this.#held));
    if (this.pads ? this.#held.length !== BLOCK_BYTES : this.#held.length % BLOCK_BYTES !== 0) {
      throw codedError(Error, "ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH", "wrong final block length");
    }
    const result = this.pads ? unpadded(this.#apply(this.#held)) : this.#apply(this.#held);
    if (result === undefined) throw codedError(Error, "ERR_OSSL_BAD_DECRYPT", "bad decrypt");
    return result;
  }
}

/** CTR. */
export class KeyStream {
  /** @param {Cipher} cipher */
  constructor(cipher) {
    this.cipher = cipher;
    this.length = 0;
  }

  /** @param {Uint8Array} data */
  update(data) {
    const result = applyCipher({ ...this.cipher, offset: this.length }, data);
    this.length += data.length;
    return result;
  }

  final() {
    return EMPTY;
  }
}

/** GCM and ChaCha20-Poly1305. */
export class Authenticated extends KeyStream {
  /** @type {Uint8Array[]} */
  associated = [];
  /** The one that was computed, or the one to check. @type {Uint8Array | undefined} */
  tag;
  /** @type {Uint8Array[]} */
  #ciphertext = [];

  /** @param {Cipher} cipher @param {number} tagBytes */
  constructor(cipher, tagBytes) {
    super(cipher);
    this.tagBytes = tagBytes;
  }

  /** @param {Uint8Array} data */
  update(data) {
    if (this.length + data.length > MAX_AUTHENTICATED_BYTES) {
      throw unsupported(`a message of more than 32 MiB for ${this.cipher.mode}`);
    }
    const result = super.update(data);
    this.#ciphertext.push((this.cipher.decrypts ? data : result).slice());
    return result;
  }

  final() {
    const ciphertext = concatenate(this.#ciphertext.splice(0));
    const tag = authenticationTag(this.cipher, concatenate(this.associated), ciphertext, this.tagBytes);
    if (this.cipher.decrypts && !isSameInConstantTime(tag, this.tag ?? EMPTY)) {
      throw new Error("Unsupported state or unable to authenticate data");
    }
    this.tag = tag;
    return EMPTY;
  }
}
