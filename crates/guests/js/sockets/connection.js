// One of the host's TCP connections. It does for a socket what the kernel does in Node: it takes small writes at once,
// keeps all in order, and still sends them when the socket is closed or the step is over.

import { warn } from "../core/abi.js";
import { lifecycle } from "../core/lifecycle.js";
import { cancel, isPending, runOneOf, setReferenced, startSocketRequest, startTimer, ticks } from "../core/loop.js";
import { concatenate } from "../support/bytes.js";
import { socketError } from "./errors.js";

/** How much is taken before it has been sent, and the most that goes into one request. */
const BUFFER_BYTES = 256 * 1024;
/** How long a peer that takes nothing is waited for, once nobody else waits for the write. */
const LINGER_SECONDS = 5;
/** How long, and for how many pieces of input, the peer's end is then waited for. */
const [DRAIN_SECONDS, MAX_DRAINED] = [1, 16];

/** @typedef {import("../core/loop.js").Answer} Answer */

/**
 * @typedef {object} Owner
 * @property {(bytes: Uint8Array) => void} received They are empty at the end of the stream.
 * @property {(error: Error) => void} failed
 * @property {() => Uint8Array[]} queued What has been written to the socket, and not yet handed on.
 * @property {() => void} abandon Ends the socket without an event.
 */

/**
 * @typedef {object} Operation
 * @property {string} kind
 * @property {object} [fields]
 * @property {Uint8Array} [body]
 * @property {boolean} [isTaken] The writer has been told that the body is written.
 * @property {(answer: Answer) => Error | undefined} [check] Its error keeps all that is queued from being sent.
 * @property {(answer: Answer) => void} [done]
 */

/** @type {Record<string, string>} */
const SYSCALLS = { tcp_connect: "connect", tcp_send: "write", tcp_shutdown: "shutdown", tcp_start_tls: "handshake" };

/** Those of this run or turn that are not closed yet. @type {Set<Connection>} */
const live = new Set();
let latestNumber = 0;

export class Connection {
  #number = ++latestNumber;
  /** The first is in flight. @type {Operation[]} */
  #queue = [];
  #operationId = 0;
  #receiveId = 0;
  #lingerId = 0;
  #unsent = 0;
  /** Connecting and starting TLS, during which nothing is received. */
  #handshakes = 0;
  #wantsInput = false;
  /** Nothing has come since the last write, which may thus still be on its way. */
  #hasWrittenLast = false;
  #isReferenced = true;
  /** Nobody is told of a failure any more, so it becomes a warning. */
  #isUnattended = false;
  #stack = new Error().stack;

  /** @param {import("./errors.js").Peer} peer @param {Owner} owner @param {() => void} connected */
  constructor(peer, owner, connected) {
    this.peer = peer;
    this.owner = owner;
    live.add(this);
    lifecycle.flushSockets = Connection.#flushAll;
    this.#shakeHands({ kind: "tcp_connect", fields: peer, done: connected });
  }

  /** @param {Omit<Operation, "kind">} handshake */
  startTls(handshake) {
    this.#stopReceiving();
    this.#shakeHands({ kind: "tcp_start_tls", ...handshake });
  }

  /** `done` is called at once if the buffer has room. @param {Uint8Array} bytes @param {() => void} [done] */
  send(bytes, done) {
    const fits = live.has(this) && this.#handshakes === 0 && this.#unsent + bytes.length <= BUFFER_BYTES;
    this.#unsent += bytes.length;
    this.#hasWrittenLast = true;
    for (let start = 0; start < bytes.length; start += BUFFER_BYTES) {
      const body = fits ? bytes.slice() : bytes.subarray(start, start + BUFFER_BYTES);
      const isLast = start + BUFFER_BYTES >= bytes.length;
      this.#enqueue({ kind: "tcp_send", body, isTaken: fits, done: isLast && !fits ? done : undefined });
    }
    if (fits || bytes.length === 0) done?.();
  }

  /** @param {() => void} done */
  shutDown(done) {
    this.#enqueue({ kind: "tcp_shutdown", done });
  }

  /** Asks for the next bytes. */
  receive() {
    this.#wantsInput = this.#handshakes > 0;
    if (this.#handshakes > 0 || this.#isUnattended || isPending(this.#receiveId)) return;
    const request = { kind: "tcp_receive", connection: this.#number };
    this.#receiveId = startSocketRequest(request, undefined, (error, { body }) => {
      this.#hasWrittenLast = false;
      if (error) this.#fail(socketError(error, "read", this.peer));
      else this.owner.received(body);
    });
    if (!this.#isReferenced) setReferenced(this.#receiveId, false);
  }

  /** @param {boolean} isReferenced */
  setReferenced(isReferenced) {
    this.#isReferenced = isReferenced;
    setReferenced(this.#receiveId, isReferenced);
  }

  /** What has been taken is still sent, and the rest is dropped. @param {() => void} done */
  close(done) {
    this.#stopReceiving();
    this.#isUnattended = true;
    if (!live.has(this)) return void ticks.push(done);
    if (!this.#queue[0]?.isTaken || !isPending(this.#operationId)) this.#dropQueue();
    this.#queue = this.#queue.filter(({ isTaken }) => isTaken);
    this.#unsent = this.#queue.reduce((sum, { body }) => sum + (body?.length ?? 0), 0);
    this.#hasWrittenLast = this.#unsent > 0;
    if (this.#hasWrittenLast) this.#drain();
    this.#enqueue({ kind: "tcp_close", done: () => (live.delete(this), done()) });
    this.#linger();
  }

  /** To close with input unread, such as TLS's tickets, resets the connection and loses what is on its way. */
  #drain() {
    this.#enqueue({ kind: "tcp_shutdown" });
    for (let count = 0; count < MAX_DRAINED; count++) this.#enqueue({ kind: "tcp_receive" });
  }

  #stopReceiving() {
    this.#wantsInput = false;
    cancel(this.#receiveId);
  }

  /** @param {Operation} operation */
  #shakeHands(operation) {
    this.#handshakes++;
    this.#enqueue(operation);
  }

  /** @param {Operation} operation */
  #enqueue(operation) {
    if (this.#queue.push(operation) === 1) this.#startNext();
  }

  #startNext() {
    const queue = this.#queue;
    if (queue.length === 0) return;
    // What has been taken fits into one request.
    let count = 0;
    while (queue[count]?.isTaken) count++;
    if (count > 1) {
      const bodies = queue.slice(0, count).flatMap(({ body }) => (body ? [body] : []));
      queue.splice(0, count, { ...queue[count - 1], body: concatenate(bodies) });
    }
    const [{ kind, fields, body, check }] = queue;
    this.#operationId = startSocketRequest({ kind, connection: this.#number, ...fields }, body, (error, answer) => {
      const failure = error ? socketError(error, SYSCALLS[kind], this.peer) : check?.(answer);
      if (failure && kind !== "tcp_close") this.#fail(failure);
      else this.#complete(answer);
    });
  }

  /** @param {Answer} answer */
  #complete(answer) {
    const { kind, fields, body, done } = /** @type {Operation} */ (this.#queue.shift());
    this.#unsent -= body?.length ?? 0;
    if (fields) this.#handshakes--;
    if (kind === "tcp_receive" && answer.body.length === 0) this.#dropQueue();
    else this.#startNext();
    if (this.#isUnattended) this.#linger();
    if (this.#wantsInput) this.receive();
    done?.(answer);
  }

  /** Keeps only a close. */
  #dropQueue() {
    cancel(this.#operationId);
    cancel(this.#lingerId);
    this.#queue = this.#queue.filter(({ kind }) => kind === "tcp_close");
    this.#unsent = 0;
    this.#startNext();
  }

  /** @param {Error} error */
  #fail(error) {
    if (this.#isUnattended) return this.#giveUp(error.message);
    this.#dropQueue();
    // The stack shows where the step connected.
    for (const each of [error, error.cause]) if (each instanceof Error) each.stack = this.#stack;
    this.owner.failed(error);
  }

  /** @param {string} reason */
  #giveUp(reason) {
    const { host, port } = this.peer;
    if (this.#unsent > 0) warn(`${this.#unsent} bytes that were written to ${host}:${port} were not sent: ${reason}`);
    this.#dropQueue();
  }

  #linger() {
    cancel(this.#lingerId);
    if (!this.#isSending()) return;
    const seconds = this.#unsent > 0 ? LINGER_SECONDS : DRAIN_SECONDS;
    this.#lingerId = startTimer(seconds * 1000, () => this.#giveUp(`it took none for ${seconds} s`));
  }

  /** The host ends all connections with the run or turn. None of the step's code runs in here. */
  static #flushAll() {
    const sending = [...live].filter((connection) => connection.#leave());
    live.clear();
    for (let left; (left = sending.filter((connection) => connection.#isSending())).length > 0;) {
      runOneOf(left.flatMap((connection) => [connection.#operationId, connection.#lingerId]));
    }
    for (const connection of sending) connection.#isUnattended = false;
    lifecycle.flushSockets = undefined;
  }

  #isSending() {
    return isPending(this.#operationId) && this.#queue[0].kind !== "tcp_close";
  }

  /** Says whether there is something to send. An idle socket is left as it is, and fails if a later turn uses it. */
  #leave() {
    this.#stopReceiving();
    const queued = this.owner.queued();
    if (this.#queue.length > 0 || queued.length > 0) this.owner.abandon();
    if (!this.#hasWrittenLast && this.#unsent === 0 && queued.length === 0) return false;
    const isClosing = this.#isUnattended;
    this.#isUnattended = true;
    for (const operation of this.#queue) operation.done = undefined;
    for (const bytes of queued) this.send(bytes);
    if (!isClosing) this.#drain();
    this.#linger();
    return true;
  }
}
