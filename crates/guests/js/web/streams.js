// A readable stream with a default reader. It pulls only when a read is waiting.

import { unsupported } from "../core/errors.js";
import { showAs } from "../core/inspect.js";
import { markMissing } from "../support/missing.js";

/** @typedef {{type?: string, start?: Function, pull?: Function, cancel?: Function}} Source */

/** Streams that have been read from or cancelled. @type {WeakSet<ReadableStream>} */
const disturbed = new WeakSet();
export const isDisturbed = (/** @type {ReadableStream} */ stream) => disturbed.has(stream);

export class ReadableStream {
  /** @type {unknown[]} */
  #chunks = [];
  /** @type {PromiseWithResolvers<{value: any, done: boolean}>[]} */
  #reads = [];
  /** @type {"open" | "closed" | "failed"} */
  #state = "open";
  /** @type {PromiseWithResolvers<void>} */
  #end = Promise.withResolvers();
  #isLocked = false;
  #isSourceBusy = false;
  #wantsMore = false;
  #source;
  #controller;

  /** @param {Source} source */
  constructor(source = {}) {
    const room = () => 1 - this.#chunks.length;
    this.#source = source;
    this.#controller = {
      get desiredSize() {
        return room();
      },
      enqueue: (/** @type {unknown} */ chunk) => {
        if (this.#state !== "open") throw new TypeError("the stream is closed");
        this.#chunks.push(chunk);
        this.#serve();
      },
      close: () => this.#finish("closed"),
      error: (/** @type {unknown} */ reason) => this.#finish("failed", reason),
    };
    this.#end.promise.catch(() => {});
    this.#isSourceBusy = true;
    this.#resumeAfter(Promise.resolve(source.start?.(this.#controller)));
  }

  /** @param {Iterable<unknown> | AsyncIterable<unknown>} chunks */
  static from(chunks) {
    const iterator = (async function* () {
      yield* chunks;
    })();
    return new ReadableStream({
      async pull(/** @type {any} */ controller) {
        const { value, done } = await iterator.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => iterator.return(),
    });
  }

  /** @param {Promise<unknown>} work */
  #resumeAfter(work) {
    work.then(() => {
      this.#isSourceBusy = false;
      if (this.#wantsMore) this.#serve();
    }, this.#controller.error);
  }

  /** @param {"closed" | "failed"} state @param {unknown} [reason] */
  #finish(state, reason) {
    if (this.#state !== "open") return;
    this.#state = state;
    if (state === "closed") this.#end.resolve();
    else this.#end.reject(reason);
    this.#serve();
  }

  #serve() {
    if (this.#state === "failed") this.#chunks = [];
    while (this.#reads.length > 0 && this.#chunks.length > 0) {
      this.#reads.shift()?.resolve({ value: this.#chunks.shift(), done: false });
    }
    if (this.#state !== "open") {
      for (const read of this.#reads.splice(0)) {
        read.resolve(this.#end.promise.then(() => ({ value: undefined, done: true })));
      }
    }
    this.#wantsMore = this.#reads.length > 0;
    if (!this.#wantsMore || this.#isSourceBusy) return;
    this.#wantsMore = false;
    this.#isSourceBusy = true;
    this.#resumeAfter(Promise.try(() => this.#source.pull?.(this.#controller)));
  }

  /** @param {unknown} reason */
  async #cancel(reason) {
    disturbed.add(this);
    this.#chunks = [];
    if (this.#state !== "open") return this.#end.promise;
    this.#finish("closed");
    await this.#source.cancel?.(reason);
  }

  get locked() {
    return this.#isLocked;
  }

  /** @param {unknown} [reason] */
  async cancel(reason) {
    if (this.#isLocked) throw new TypeError("the stream is locked");
    await this.#cancel(reason);
  }

  /** @param {{mode?: string}} [options] */
  getReader(options) {
    if (options?.mode) throw unsupported(`a stream reader in the mode "${options.mode}"`);
    if (this.#isLocked) throw new TypeError("the stream is locked");
    this.#isLocked = true;
    let isReleased = false;
    return {
      closed: this.#end.promise,
      read: () => {
        if (isReleased) return Promise.reject(new TypeError("the reader has been released"));
        /** @type {PromiseWithResolvers<{value: any, done: boolean}>} */
        const read = Promise.withResolvers();
        disturbed.add(this);
        this.#reads.push(read);
        this.#serve();
        return read.promise;
      },
      cancel: (/** @type {unknown} */ reason) => this.#cancel(reason),
      releaseLock: () => {
        if (!isReleased) this.#isLocked = false;
        isReleased = true;
      },
    };
  }

  /** @param {{preventCancel?: boolean}} [options] */
  async *values(options) {
    const reader = this.getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } finally {
      reader.releaseLock();
      if (!options?.preventCancel) await this.#cancel(undefined);
    }
  }

  [Symbol.asyncIterator]() {
    return this.values();
  }

  tee() {
    const reader = this.getReader();
    /** @type {ReturnType<typeof reader.read>[]} */
    const reads = [];
    async function* branch() {
      for (let index = 0; ; index++) {
        const { value, done } = await (reads[index] ??= reader.read());
        if (done) return;
        yield value;
      }
    }
    return [ReadableStream.from(branch()), ReadableStream.from(branch())];
  }
}

/** @param {Uint8Array} bytes */
export const streamOf = (bytes) => ReadableStream.from(bytes.length > 0 ? [bytes] : []);

markMissing("ReadableStream", ReadableStream.prototype, "pipeTo pipeThrough");
showAs(ReadableStream, ({ locked }) => ({ locked }));
