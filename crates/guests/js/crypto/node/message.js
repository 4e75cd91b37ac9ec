import { concatenate } from "../../support/bytes.js";
import { absorb, digest } from "../hashing.js";

/** Below this, pieces are collected, since a query for each would cost more. */
const MAX_HELD_BYTES = 256 << 10;

/** A message that is hashed as it arrives. */
export class HashedMessage {
  /** @type {Uint8Array[]} */
  #held = [];
  #heldBytes = 0;
  #state;

  /** @param {string} hash @param {string} [state] */
  constructor(hash, state) {
    this.hash = hash;
    this.#state = state;
  }

  /** @param {Uint8Array} bytes */
  add(bytes) {
    if (this.#heldBytes + bytes.length > MAX_HELD_BYTES) {
      this.#state = absorb(this.hash, bytes, absorb(this.hash, concatenate(this.#held), this.#state));
      this.#held = [];
      this.#heldBytes = 0;
    } else {
      this.#held.push(bytes.slice());
      this.#heldBytes += bytes.length;
    }
  }

  copy() {
    const copy = new HashedMessage(this.hash, this.#state);
    copy.add(concatenate(this.#held));
    return copy;
  }

  digest() {
    return digest(this.hash, this.#held.length === 1 ? this.#held[0] : concatenate(this.#held), this.#state);
  }
}
