// The global `crypto`.

import { singleton } from "../crypto/subtle/singleton.js";
import { subtle } from "../crypto/subtle/subtle.js";
import { fillRandom, viewOf } from "../support/bytes.js";

export { CryptoKey } from "../crypto/subtle/crypto-key.js";
export { SubtleCrypto } from "../crypto/subtle/subtle.js";

const MAX_RANDOM_BYTES = 65536;

// Scripts for Bun and Deno often reach for Node's functions here without importing them.
export const [Crypto, crypto] = singleton("Crypto", "crypto", {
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
