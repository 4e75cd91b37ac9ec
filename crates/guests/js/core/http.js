// One request through the host's client, and its response as it arrives. `fetch` and `node:http` are built on it.

import { stepError } from "./errors.js";
import { cancel, startReceive, startRequest, turns } from "./loop.js";

/**
 * @typedef {object} HttpRequest
 * @property {string} method
 * @property {string} url
 * @property {[string, string][]} headers
 * @property {string} redirect "follow", "manual" or "error".
 * @property {boolean} [decompresses] If false, the host asks for no compression and leaves the body as it was sent.
 */

/**
 * @typedef {object} Head
 * @property {number} status
 * @property {string} status_text
 * @property {string} url
 * @property {boolean} redirected
 * @property {[string, string][]} headers
 */

/** @param {string} message */
const cutOff = (message) => stepError({ kind: "exception", name: "ResponseError", message });

const endedWithTurn = () => cutOff("the response was still arriving when its turn ended; read it in the same turn");

export class Exchange {
  /** @type {Promise<Head>} */
  head;
  /** What came with the head. @type {Uint8Array<ArrayBuffer> | undefined} */
  #first;
  /** The host's number for the response, while it holds more of it. @type {number | undefined} */
  #open;
  #turn = turns;
  /** The id of the latest request to the host. */
  #pending;
  /** @type {unknown} */
  #failure;
  /** Each read waits for the one before. @type {Promise<unknown>} */
  #latestRead;

  /** @param {HttpRequest} request @param {Uint8Array} [body] */
  constructor({ method, url, headers, redirect, decompresses }, body) {
    // The call log expects `stream` last.
    const { id, answer } = startRequest(
      { kind: "http", method, url, headers, redirect, decompresses, stream: true },
      body,
    );
    this.#pending = id;
    this.head = this.#latestRead = answer.then(({ value, body: first }) => {
      this.#first = /** @type {Uint8Array<ArrayBuffer>} */ (first);
      this.#open = value.open;
      // It was cancelled after the host had answered.
      if (this.#failure) this.#close();
      return value;
    });
  }

  /** The body, if all of it came with the head and nothing has been read. */
  get wholeBody() {
    return this.#open === undefined ? this.#first : undefined;
  }

  /**
   * The next piece of the body, which is never empty, or `undefined` at its end.
   * @param {boolean} [mustFinish] Whether a script that has returned still waits for it, as it does for a call.
   * @returns {Promise<Uint8Array<ArrayBuffer> | undefined>}
   */
  read(mustFinish = false) {
    const piece = this.#latestRead.then(() => this.#nextPiece(mustFinish));
    this.#latestRead = piece;
    return piece;
  }

  /** Closes the connection. What is waiting for the host never settles, and later reads fail or never settle. */
  cancel() {
    this.#failure ??= cutOff("the request was cancelled");
    cancel(this.#pending);
    this.#close();
  }

  /** @param {boolean} mustFinish @returns {Promise<Uint8Array<ArrayBuffer> | undefined>} */
  async #nextPiece(mustFinish) {
    if (this.#failure) throw this.#failure;
    const first = this.#first;
    this.#first = undefined;
    if (first?.length) return first;
    if (this.#open === undefined) return undefined;
    if (this.#turn !== turns) throw endedWithTurn();

    const request = { kind: "http_read", response: this.#open };
    const { id, answer } = mustFinish ? startRequest(request) : startReceive(request, endedWithTurn);
    this.#pending = id;
    try {
      const { value, body } = await answer;
      if (value.done) this.#open = undefined;
      if (body.length > 0) return /** @type {Uint8Array<ArrayBuffer>} */ (body);
    } catch (error) {
      this.#open = undefined;
      throw error;
    }
    return this.#nextPiece(mustFinish);
  }

  #close() {
    if (this.#open !== undefined && this.#turn === turns) {
      // It fails only when the traffic is used up, and the connection then ends with the step.
      startRequest({ kind: "http_close", response: this.#open }).answer.catch(() => {});
    }
    this.#open = this.#first = undefined;
  }
}

/** @param {HttpRequest} request @param {Uint8Array} [body] */
export const exchange = (request, body) => new Exchange(request, body);
