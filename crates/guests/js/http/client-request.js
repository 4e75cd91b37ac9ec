// A request of `node:http`. Its body is gathered, and the host's client sends it once it is whole.

import { unsupported } from "../core/errors.js";
import { exchange } from "../core/http.js";
import stream from "../node/stream.js";
import { socketError } from "../sockets/errors.js";
import { Buffer } from "../support/buffer.js";
import { concatenate } from "../support/bytes.js";
import { abortError, codedError } from "../support/coded-error.js";
import { process } from "../support/process.js";
import { warnOnce } from "../support/warn-once.js";
import { linesOf, validateHeaderName, validateHeaderValue } from "./headers.js";
import { IncomingMessage } from "./incoming-message.js";
import { targetOf } from "./options.js";
import { HostSocket } from "./socket.js";

/** The host's failures, by name and message, and what it would call them on a socket. @type {[RegExp, string][]} */
const FAILURES = [
  [/^TlsError: .*certificate/is, "CertificateError"],
  [/^ConnectError: .*(lookup|resolve)/is, "ENOTFOUND"],
  [/^ConnectError: .*timed out/is, "ETIMEDOUT"],
  [/^ConnectError: .*unreachable/is, "EHOSTUNREACH"],
  [/^ConnectError: /, "ECONNREFUSED"],
  [/^ResponseError: /, "ECONNRESET"],
];

export class ClientRequest extends /** @type {any} */ (stream.Writable) {
  aborted = false;
  finished = false;
  headersSent = false;
  reusedSocket = false;
  /** @type {IncomingMessage | null} */
  res = null;
  /** By their names in lower case. @type {Map<string, {name: string, value: any}>} */
  #headers = new Map();
  /** @type {Uint8Array[]} */
  #body = [];
  #bytesWritten = 0;
  /** @type {ReturnType<typeof exchange> | undefined} */
  #exchange;
  #target;

  /** @param {any} options @param {Function | undefined} callback @param {object} defaultAgent */
  constructor(options, callback, defaultAgent) {
    // It stays open until its response has ended.
    super({ autoDestroy: false });
    this.#target = targetOf(options, defaultAgent);
    const { agent, method, protocol, host, path, origin } = this.#target;
    Object.assign(this, { agent, method, protocol, host, path });
    this.socket = this.connection = new HostSocket((error) => this.destroy(error));
    this.socket.on("timeout", () => [this, this.res].forEach((told) => told?.emit("timeout")));
    this.setTimeout(options.timeout ?? agent.options?.timeout ?? 0);

    this.#setAll(options.headers);
    if (!this.hasHeader("host")) this.setHeader("Host", origin.host);
    if (options.auth && !this.hasHeader("authorization")) {
      this.setHeader("Authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    }
    if (callback) this.once("response", callback);
    if (options.signal) this.#abortOn(options.signal);
    process.nextTick(() => {
      if (!this.destroyed) this.emit("socket", this.socket);
      if (!this.destroyed && /100-continue/i.test(this.getHeader("expect"))) this.emit("continue");
    });
  }

  /** @param {any} headers An object, or a list of names and values, which may be in pairs. */
  #setAll(headers) {
    if (!Array.isArray(headers)) {
      for (const [name, value] of Object.entries(headers ?? {})) this.setHeader(name, value);
      return;
    }
    const list = Array.isArray(headers[0]) ? headers.flat() : headers;
    for (let at = 0; at < list.length; at += 2) this.appendHeader(list[at], list[at + 1]);
  }

  /** @param {any} signal */
  #abortOn(signal) {
    const abort = () => this.destroy(abortError(signal.reason));
    if (signal.aborted) return abort();
    signal.addEventListener("abort", abort);
    this.once("close", () => signal.removeEventListener("abort", abort));
  }

  #checkUnsent() {
    if (this.headersSent) throw codedError(Error, "ERR_HTTP_HEADERS_SENT", "Cannot change headers after they are sent");
  }

  /** @param {string} name @param {unknown} value */
  setHeader(name, value) {
    this.#checkUnsent();
    validateHeaderName(name);
    validateHeaderValue(name, value);
    if (name.toLowerCase() === "upgrade") throw unsupported("upgrading an HTTP connection");
    this.#headers.set(name.toLowerCase(), { name, value });
    return this;
  }

  /** @param {string} name @param {unknown} value */
  appendHeader(name, value) {
    return this.setHeader(name, this.hasHeader(name) ? [this.getHeader(name), value].flat() : value);
  }

  /** @param {string} name */
  removeHeader(name) {
    this.#checkUnsent();
    this.#headers.delete(name.toLowerCase());
  }

  /** @param {string} name */
  getHeader(name) {
    return this.#headers.get(name.toLowerCase())?.value;
  }

  /** @param {string} name */
  hasHeader(name) {
    return this.#headers.has(name.toLowerCase());
  }

  getHeaders() {
    return Object.fromEntries(this.getHeaderNames().map((name) => [name, this.getHeader(name)]));
  }

  getHeaderNames() {
    return [...this.#headers.keys()];
  }

  getRawHeaderNames() {
    return Array.from(this.#headers.values(), ({ name }) => name);
  }

  flushHeaders() {
    this.headersSent = true;
  }

  setNoDelay() {}

  setSocketKeepAlive() {}

  /** @param {number} milliseconds @param {() => void} [callback] */
  setTimeout(milliseconds, callback) {
    if (callback) this.once("timeout", callback);
    this.socket.setTimeout(milliseconds);
    return this;
  }

  abort() {
    if (!this.aborted) process.nextTick(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  /** @param {Uint8Array} chunk @param {string} _encoding @param {(error?: Error) => void} done */
  _write(chunk, _encoding, done) {
    if (this.#exchange && chunk.length > 0) {
      return done(codedError(Error, "ERR_HTTP_CONTENT_LENGTH_MISMATCH", "The body is longer than its Content-Length"));
    }
    this.headersSent = true;
    // A copy, since the writer may fill its buffer again.
    this.#body.push(new Uint8Array(chunk));
    this.#bytesWritten += chunk.length;
    // A server would answer now, so some code never calls `end()`.
    if (this.#bytesWritten === Number(this.getHeader("content-length"))) this.#send();
    done();
  }

  /** @param {() => void} done */
  _final(done) {
    this.headersSent = this.finished = true;
    this.#send();
    done();
  }

  #send() {
    if (this.#exchange) return;
    const { method, origin, path, port } = this.#target;
    if (![origin.host, origin.hostname, `${origin.hostname}:${port}`].includes(this.getHeader("host") ?? origin.host)) {
      warnOnce("the step's own `Host` header is not sent: the host sends the one that the URL names");
    }
    const headers = this.getHeaderNames().flatMap((name) => linesOf(name, this.getHeader(name)));
    const body = concatenate(this.#body.splice(0));
    const sent = exchange({ method, url: origin.origin + path, headers, redirect: "manual", decompresses: false }, body);
    this.#exchange = sent;
    const read = () => this.#answerTo(sent.read(), "read");
    this.#answerTo(sent.head, "connect").then(
      (head) => process.nextTick(() => this.#respond(head, read)),
      (error) => this.destroy(error),
    );
  }

  /**
   * @template T
   * @param {Promise<T>} answer @param {string} syscall
   * @returns {Promise<T>}
   */
  #answerTo(answer, syscall) {
    return this.socket.waitFor(answer).catch((/** @type {Error} */ cause) => {
      const name = FAILURES.find(([pattern]) => pattern.test(`${cause.name}: ${cause.message}`))?.[1];
      throw socketError(cause, name === "ECONNRESET" ? "read" : syscall, this.#target, name);
    });
  }

  /** @param {any} head @param {() => Promise<Uint8Array | undefined>} read */
  #respond(head, read) {
    if (this.destroyed) return;
    this.res = new IncomingMessage(this, head, read);
    if (!this.emit("response", this.res)) this.res.resume();
  }

  /** @param {Error | null} error @param {(error: Error | null) => void} done */
  _destroy(error, done) {
    this.#exchange?.cancel();
    this.socket.destroy();
    if (this.res && !this.res.complete) this.res.destroy(codedError(Error, "ECONNRESET", "aborted"));
    const isUnanswered = !this.res && !(this.aborted && !this.#exchange);
    done(error ?? (isUnanswered ? codedError(Error, "ECONNRESET", "socket hang up") : null));
  }
}
