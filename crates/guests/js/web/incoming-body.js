// The body of a fetched response, which may still be arriving.

import { concatenate } from "../support/bytes.js";
import { ReadableStream } from "./streams.js";

export class IncomingBody {
  #exchange;
  #signal;
  #stack;
  /** Fails what is waiting for the host. @type {((reason: unknown) => void) | undefined} */
  #interrupt;
  /** @type {any} */
  #controller;

  /**
   * @param {import("../core/http.js").Exchange} exchange
   * @param {import("./abort.js").AbortSignal} signal
   * @param {string | undefined} stack That of the call of `fetch`.
   */
  constructor(exchange, signal, stack) {
    this.#exchange = exchange;
    this.#signal = signal;
    this.#stack = stack;
    signal.addEventListener("abort", this.#abort);
  }

  #abort = () => {
    this.#exchange.cancel();
    this.#interrupt?.(this.#signal.reason);
    this.#controller?.error(this.#signal.reason);
  };

  /** A signal may outlive many responses, and must not hold them. */
  #release() {
    this.#signal.removeEventListener("abort", this.#abort);
  }

  /**
   * @template T
   * @param {Promise<T>} answer
   * @param {string} what How Node's message starts if it fails.
   * @returns {Promise<T>}
   */
  #unlessAborted(answer, what) {
    return new Promise((resolve, reject) => {
      this.#interrupt = reject;
      answer.then(resolve, (cause) => {
        this.#release();
        // The cause carries the kind, so a refusal that is not caught still ends the step as `denied`.
        reject(Object.assign(new TypeError(`${what}: ${cause.message}`, { cause }), { stack: this.#stack }));
      });
    });
  }

  async head() {
    const head = await this.#unlessAborted(this.#exchange.head, "fetch failed");
    if (this.#exchange.wholeBody) this.#release();
    return head;
  }

  /** All of it, if that came with the head and the request has not been aborted. */
  get whole() {
    return this.#signal.aborted ? undefined : this.#exchange.wholeBody;
  }

  /** @param {boolean} mustFinish */
  async #read(mustFinish) {
    this.#signal.throwIfAborted();
    const piece = await this.#unlessAborted(this.#exchange.read(mustFinish), "terminated");
    if (!piece) this.#release();
    return piece;
  }

  async gather() {
    const pieces = [];
    for (let piece; (piece = await this.#read(true)); ) pieces.push(piece);
    return concatenate(pieces);
  }

  cancel() {
    this.#release();
    this.#exchange.cancel();
  }

  /** It asks the host for more only when a read is waiting. */
  toStream() {
    let isCancelled = false;
    return new ReadableStream({
      type: "bytes",
      start: (/** @type {any} */ controller) => {
        this.#controller = controller;
      },
      pull: async (/** @type {any} */ controller) => {
        const piece = await this.#read(false);
        if (isCancelled) return;
        if (piece) return controller.enqueue(piece);
        controller.close();
        controller.byobRequest?.respond(0);
      },
      cancel: () => {
        isCancelled = true;
        this.cancel();
      },
    });
  }
}
