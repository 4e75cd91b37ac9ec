// The response that `node:http` gives.

import stream from "../node/stream.js";
import { Buffer } from "../support/buffer.js";
import { process } from "../support/process.js";
import { receivedHeaders } from "./headers.js";

export class IncomingMessage extends /** @type {any} */ (stream.Readable) {
  aborted = false;
  complete = false;
  // The host does not say which version it spoke.
  httpVersion = "1.1";
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  method = null;
  /** @type {string[]} */
  rawTrailers = [];
  trailers = {};
  url = "";
  #read;

  /**
   * @param {any} request
   * @param {{status: number, status_text: string, headers: [string, string][]}} head
   * @param {() => Promise<Uint8Array | undefined>} read
   */
  constructor(request, head, read) {
    super();
    this.#read = read;
    Object.assign(this, receivedHeaders(head.headers), { statusCode: head.status, statusMessage: head.status_text });
    Object.assign(this, { req: request, socket: request.socket, connection: request.socket });
  }

  /** @param {number} milliseconds @param {() => void} [callback] */
  setTimeout(milliseconds, callback) {
    if (callback) this.on("timeout", callback);
    this.socket.setTimeout(milliseconds);
    return this;
  }

  _read() {
    this.#read().then(
      (piece) => {
        this.complete = piece === undefined;
        // Not from the promise's job, so that what a listener throws is uncaught, as in Node.
        process.nextTick(() => this.push(piece ? Buffer.from(piece.buffer, piece.byteOffset, piece.length) : null));
      },
      (error) => this.destroy(error),
    );
  }

  /** @param {Error | null} error @param {(error: Error | null) => void} done */
  _destroy(error, done) {
    if (!this.complete) {
      this.aborted = true;
      this.emit("aborted");
    }
    this.req.destroy();
    // Node tells only those who listen of a lost connection. A limit that was met must end the step.
    const isLost = /** @type {any} */ (error)?.code === "ECONNRESET";
    done(isLost && this.listenerCount("error") === 0 ? null : error);
  }
}
