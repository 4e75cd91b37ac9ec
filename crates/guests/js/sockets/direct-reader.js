// The option `onread`, which hands a socket's input to a callback in the caller's own buffer.

export class DirectReader {
  /** @type {Uint8Array} */
  #held = new Uint8Array();
  #onread;
  isPaused = false;

  /** @param {{buffer: Uint8Array | (() => Uint8Array), callback: Function}} onread */
  constructor(onread) {
    this.#onread = onread;
  }

  /**
   * Hands on `bytes`, or what was left of the last. Says whether more are wanted.
   * @param {any} socket @param {Uint8Array} [bytes]
   */
  deliver(socket, bytes) {
    const { buffer, callback } = this.#onread;
    this.#held = bytes ?? this.#held;
    while (this.#held.length > 0 && !this.isPaused && !socket.destroyed) {
      const target = typeof buffer === "function" ? buffer() : buffer;
      const part = this.#held.subarray(0, target.length);
      this.#held = this.#held.subarray(part.length);
      target.set(part);
      if (callback.call(socket, part.length, target) === false) this.isPaused = true;
    }
    return !this.isPaused && !socket.destroyed;
  }
}
