// Node's `net.Socket`, as a client.

import { cancel, setReferenced, startTimer } from "../core/loop.js";
import { asBuffer } from "../support/buffer.js";
import { concatenate, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { toBytes } from "../support/encodings.js";
import { markMissing, refuseOptions } from "../support/missing.js";
import { process } from "../support/process.js";
import { nodeStreams } from "../support/readable-stream.js";
import { isIPv6 } from "./addresses.js";
import { Connection } from "./connection.js";
import { DirectReader } from "./direct-reader.js";
import { connectArguments, peerOf } from "./options.js";

/** @typedef {(error?: any) => void} Callback */
/** @typedef {{chunk: unknown, encoding: string}} Entry A write that waits its turn. */

const { addAbortSignal, Duplex } = nodeStreams();
const { nextTick } = process;

const MAX_TIMEOUT = 2 ** 31 - 1;

/** @param {Entry} entry */
const bytesOf = ({ chunk, encoding }) => toBytes(chunk, encoding);

/** @param {any} options */
function streamOptions({ allowHalfOpen = false, highWaterMark, readableHighWaterMark, writableHighWaterMark }) {
  const marks = { highWaterMark, readableHighWaterMark, writableHighWaterMark };
  // The socket emits `close` itself, with whether there was an error.
  return { ...marks, allowHalfOpen, emitClose: false, decodeStrings: false };
}

/** @type {new (options: object) => any} */
const Base = Duplex;

/** For TLS. @type {(socket: Socket) => Connection | undefined} */
export let connectionOf;
/**
 * Moves the connection of `plain` to `secure`. Each then closes with the other.
 * @type {(secure: Socket, plain: Socket) => void}
 */
export let takeOver;

export class Socket extends Base {
  connecting = false;
  bytesRead = 0;
  /** @type {number | undefined} */
  timeout;
  #bytesHandedOn = 0;
  /** @type {Connection | undefined} */
  #connection;
  /** The socket that has taken the connection over. @type {Socket | undefined} */
  #successor;
  /** @type {Socket | undefined} */
  #predecessor;
  #reader;
  #options;
  #isReferenced = true;
  #timer = 0;
  /** The callback of the write that the connection has not taken yet. @type {Callback | undefined} */
  #written;

  static {
    connectionOf = (socket) => socket.#connection;
    takeOver = (secure, plain) => {
      const connection = (secure.#connection = /** @type {Connection} */ (plain.#connection));
      connection.owner = secure.#asOwner();
      plain.#successor = secure;
      secure.#predecessor = plain;
      secure.connecting = plain.connecting;
      if (plain.connecting) plain.once("connect", () => secure.#connected());
      secure.prependOnceListener("close", () => plain.destroy());
    };
  }

  /** @param {any} [options] */
  constructor(options) {
    refuseOptions("a socket", options, ["fd", "objectMode"]);
    super(streamOptions(options ?? {}));
    this.#options = streamOptions(options ?? {});
    this.#reader = options?.onread ? new DirectReader(options.onread) : undefined;
    if (options?.signal) addAbortSignal(options.signal, this);
  }

  /** @param {any[]} values */
  connect(...values) {
    const { options, listener } = connectArguments(values);
    const peer = peerOf(options);
    if (this.destroyed) this.#renew();
    if (this.#connection) {
      const code = this.connecting ? "EALREADY" : "EISCONN";
      return this.destroy(codedError(Error, code, `connect ${code} ${peer.host}:${peer.port}`));
    }
    if (listener) this.once("connect", listener);
    this.connecting = true;
    this.#connection = new Connection(peer, this.#asOwner(), () => this.#connected());
    this.#connection.setReferenced(this.#isReferenced);
    this.#noteActivity();
    // A read that came too early is still waiting.
    if (this._readableState.reading) this._read();
    return this;
  }

  /** A closed socket may connect again. */
  #renew() {
    const { encoding, flowing } = this._readableState;
    Reflect.apply(Duplex, this, [{ ...this.#options, allowHalfOpen: this.allowHalfOpen, encoding }]);
    this.#connection = this.#successor = undefined;
    if (flowing) this.resume();
  }

  /** @returns {import("./connection.js").Owner} */
  #asOwner() {
    return {
      received: (bytes) => this.#received(bytes),
      failed: (error) => this.destroy(error),
      queued: () => (this.destroyed ? [] : this.writableBuffer.map(bytesOf)),
      abandon: () => {
        for (const state of [this._readableState, this._writableState]) state.destroyed = state.closed = true;
      },
    };
  }

  #connected() {
    this.connecting = false;
    this.#noteActivity();
    this.emit("connect");
    this.emit("ready");
    if (!this.isPaused()) this.read(0);
  }

  /** @param {Uint8Array} bytes */
  #received(bytes) {
    this.#noteActivity();
    this.bytesRead += bytes.length;
    if (bytes.length === 0) {
      this.push(null);
      this.read(0);
    } else if (this.#reader) {
      if (this.#reader.deliver(this, bytes)) this._read();
    } else {
      this.push(asBuffer(bytes));
    }
  }

  #noteActivity() {
    if (this.#predecessor) this.#predecessor.#noteActivity();
    cancel(this.#timer);
    if (!this.timeout || this.destroyed) return;
    this.#timer = startTimer(this.timeout, () => this.emit("timeout"));
    setReferenced(this.#timer, false);
  }

  _read() {
    if (!this.#successor && !this.#reader?.isPaused && !this._readableState.ended) this.#connection?.receive();
  }

  pause() {
    if (this.#reader) this.#reader.isPaused = true;
    return super.pause();
  }

  resume() {
    const reader = this.#reader;
    if (reader?.isPaused) nextTick(() => reader.deliver(this) && this._read());
    if (reader) reader.isPaused = false;
    return super.resume();
  }

  /** @param {unknown} chunk @param {any} [encoding] @param {Callback} [callback] */
  write(chunk, encoding, callback) {
    if (this.allowHalfOpen || !this.readableEnded || !this.writableEnded) return super.write(chunk, encoding, callback);
    const error = codedError(Error, "EPIPE", "This socket has been ended by the other party");
    nextTick(() => (typeof encoding === "function" ? encoding : callback)?.(error));
    this.destroy(error);
    return false;
  }

  /** @param {Entry[]} entries @param {Callback} callback */
  _writev(entries, callback) {
    // After TLS has started, these bytes would be mixed into its stream.
    if (!this.#connection || this.#successor)
      return callback(codedError(Error, "ERR_SOCKET_CLOSED", "Socket is closed"));
    const bytes = entries.length === 1 ? viewOf(bytesOf(entries[0])) : concatenate(entries.map(bytesOf));
    this.#bytesHandedOn += bytes.length;
    this.#written = callback;
    this.#noteActivity();
    this.#connection.send(bytes, () => this.#finishWrite());
  }

  /** @param {unknown} [error] */
  #finishWrite(error) {
    const callback = this.#written;
    this.#written = undefined;
    this.#noteActivity();
    callback?.(error);
  }

  /** @param {Callback} callback */
  _final(callback) {
    if (this.#connection) this.#connection.shutDown(() => callback());
    else callback();
  }

  /** @param {unknown} error @param {Callback} callback */
  _destroy(error, callback) {
    const unwritten = this.connecting
      ? codedError(Error, "ERR_SOCKET_CLOSED_BEFORE_CONNECTION", "Socket closed before the connection was established")
      : codedError(Error, "ECANCELED", "write ECANCELED");
    const wasOpened = this.#connection !== undefined;
    const close = () => {
      this.#finishWrite(error ?? unwritten);
      this.emit("close", wasOpened ? Boolean(error) : undefined);
    };
    this.connecting = false;
    cancel(this.#timer);
    callback(error);
    this.#successor?.destroy();
    if (this.#connection && !this.#successor) this.#connection.close(close);
    else nextTick(close);
  }

  destroySoon() {
    if (this.writable) this.end();
    if (this.writableFinished) this.destroy();
    else this.once("finish", () => this.destroy());
  }

  /** @param {number} milliseconds @param {Function} [listener] */
  setTimeout(milliseconds, listener) {
    if (typeof milliseconds !== "number") throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "a timeout is a number");
    if (!(milliseconds >= 0 && milliseconds < Infinity)) {
      throw codedError(RangeError, "ERR_OUT_OF_RANGE", `a timeout is finite and not negative, unlike ${milliseconds}`);
    }
    this.timeout = Math.min(milliseconds, MAX_TIMEOUT);
    this.#noteActivity();
    if (listener) this[milliseconds === 0 ? "off" : "once"]("timeout", listener);
    return this;
  }

  /** The host never delays a write. */
  setNoDelay() {
    return this;
  }

  /** A connection ends with its run, before probes would matter. */
  setKeepAlive() {
    return this;
  }

  ref() {
    this.#isReferenced = true;
    this.#connection?.setReferenced(true);
    return this;
  }

  unref() {
    this.#isReferenced = false;
    this.#connection?.setReferenced(false);
    return this;
  }

  /** The host's own address is not the step's to know. */
  address() {
    return {};
  }

  /** The host as the step wrote it, since only the host sees addresses. */
  get remoteAddress() {
    return this.pending ? undefined : this.#connection?.peer.host;
  }

  get remotePort() {
    return this.pending ? undefined : this.#connection?.peer.port;
  }

  get remoteFamily() {
    return this.remoteAddress && (isIPv6(this.remoteAddress) ? "IPv6" : "IPv4");
  }

  get pending() {
    return !this.#connection || this.connecting || this.destroyed;
  }

  get readyState() {
    if (this.connecting) return "opening";
    return this.readable ? (this.writable ? "open" : "readOnly") : this.writable ? "writeOnly" : "closed";
  }

  get bufferSize() {
    return this.writableLength;
  }

  get bytesWritten() {
    /** @type {Entry[]} */
    const queued = this.writableBuffer;
    return queued.reduce((count, entry) => count + bytesOf(entry).length, this.#bytesHandedOn);
  }
}

markMissing("Socket", Socket.prototype, "resetAndDestroy");
