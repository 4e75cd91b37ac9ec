// `ReadStream` and `WriteStream` of `node:fs`.

import { Buffer } from "./buffer.js";
import { codedError } from "./coded-error.js";
import { closeSync, openSync, readSync, writeSync } from "./descriptors.js";
import { refuseOptions } from "./missing.js";
import { pathOf } from "./paths.js";
import { process } from "./process.js";
import { nodeStreams } from "./readable-stream.js";

/** @typedef {(error?: unknown) => void} Callback */

/** @param {any} options @returns {Record<string, any>} */
function optionsOf(options) {
  refuseOptions("a file stream", options, ["fs"]);
  const all = typeof options === "string" ? { encoding: options } : { ...options };
  for (const name of ["start", "end"]) {
    const offset = all[name] === undefined || (name === "end" && all.end === Infinity) ? 0 : all[name];
    if (Number.isSafeInteger(offset) && offset >= 0) continue;
    throw codedError(RangeError, "ERR_OUT_OF_RANGE", `the option ${name} must be an offset, unlike ${offset}`);
  }
  if (all.start > all.end) throw codedError(RangeError, "ERR_OUT_OF_RANGE", "the option start is beyond end");
  return { ...all, autoDestroy: all.autoClose ?? true };
}

/** @param {any} stream @param {unknown} file @param {Record<string, any>} options @param {string} flags */
function noteFile(stream, file, options, flags) {
  stream.fd = options.fd ?? null;
  if (stream.fd === null) stream.path = pathOf(file);
  stream.flags = options.flags ?? flags;
  stream.start = options.start;
}

/** Calls back in the next tick, with what `work` throws. @param {() => void} work @param {Callback} callback */
function attempt(work, callback) {
  try {
    work();
  } catch (error) {
    return process.nextTick(callback, error);
  }
  process.nextTick(callback);
}

/** What both kinds have. @type {Record<string, unknown> & ThisType<any>} */
const COMMON = {
  get pending() {
    return this.fd === null;
  },

  /** @param {Callback} callback */
  _construct(callback) {
    if (this.fd !== null) return callback();
    try {
      this.fd = openSync(this.path, this.flags);
    } catch (error) {
      return callback(error);
    }
    callback();
    this.emit("open", this.fd);
    this.emit("ready");
  },

  /** @param {unknown} error @param {Callback} callback */
  _destroy(error, callback) {
    const { fd } = this;
    this.fd = null;
    attempt(
      () => fd === null || closeSync(fd),
      (failure) => callback(error ?? failure),
    );
  },
};

/** @type {Record<string, unknown> & ThisType<any>} */
const READING = {
  /** @param {number} size */
  _read(size) {
    const position = (this.start ?? 0) + this.bytesRead;
    const chunk = Buffer.alloc(Math.min(size, this.end - position + 1));
    let length = 0;
    attempt(
      () => (length = readSync(this.fd, chunk, { position: this.start === undefined ? null : position })),
      (error) => {
        this.bytesRead += length;
        if (error) this.destroy(error);
        else this.push(length > 0 ? chunk.subarray(0, length) : null);
      },
    );
  },

  /** @param {Callback} [callback] */
  close(callback) {
    if (callback) nodeStreams().finished(this, callback);
    this.destroy();
  },
};

/** @type {Record<string, unknown> & ThisType<any>} */
const WRITING = {
  /** @param {Uint8Array} chunk @param {string} _ @param {Callback} callback */
  _write(chunk, _, callback) {
    const position = this.start === undefined ? null : this.start + this.bytesWritten;
    attempt(() => (this.bytesWritten += writeSync(this.fd, chunk, { position })), callback);
  },

  /** @param {Callback} [callback] */
  close(callback) {
    if (callback && this.closed) process.nextTick(callback);
    else if (callback) this.once("close", callback);
    this.once("finish", () => this.destroy());
    this.end();
  },
};

/**
 * A function rather than a class, since graceful-fs applies it to instances of its own.
 * @param {any} Base @param {string} name @param {object} methods
 * @param {(stream: any, file: unknown, options: Record<string, any>) => void} setUp
 * @returns {new (file: unknown, options?: unknown) => any}
 */
function defineClass(Base, name, methods, setUp) {
  /** @this {unknown} @param {unknown} file @param {unknown} given @returns {unknown} */
  function FileStream(file, given) {
    if (!(this instanceof FileStream)) return Reflect.construct(FileStream, [file, given]);
    const options = optionsOf(given);
    setUp(this, file, options);
    Base.call(this, options);
  }
  for (const members of [COMMON, methods]) {
    Object.defineProperties(FileStream.prototype, Object.getOwnPropertyDescriptors(members));
  }
  Object.setPrototypeOf(FileStream.prototype, Base.prototype);
  return Object.setPrototypeOf(Object.defineProperty(FileStream, "name", { value: name }), Base);
}

const defineClasses = () => ({
  ReadStream: defineClass(nodeStreams().Readable, "ReadStream", READING, (stream, file, options) => {
    noteFile(stream, file, options, "r");
    Object.assign(stream, { end: options.end ?? Infinity, bytesRead: 0 });
  }),
  WriteStream: defineClass(nodeStreams().Writable, "WriteStream", WRITING, (stream, file, options) => {
    noteFile(stream, file, options, "w");
    stream.bytesWritten = 0;
    Object.assign(options, { decodeStrings: true, defaultEncoding: options.encoding ?? options.defaultEncoding });
  }),
});

/** @type {ReturnType<typeof defineClasses> | undefined} */
let classes;

/** They are defined at their first use, which loads `node:stream`. */
export const fileStreams = () => (classes ??= defineClasses());
