// What the two sides of a stream share. Fields have Node's names, since packages read them.

import { ticks } from "../core/loop.js";
import { abortError, codedError } from "../support/coded-error.js";

/** @typedef {(error?: any) => void} Callback */

const highWaterMarks = { bytes: 65536, objects: 16 };

/** @param {boolean} [objectMode] */
export const getDefaultHighWaterMark = (objectMode) => highWaterMarks[objectMode ? "objects" : "bytes"];

/** @param {boolean} objectMode @param {number} mark */
export function setDefaultHighWaterMark(objectMode, mark) {
  highWaterMarks[objectMode ? "objects" : "bytes"] = checkedMark(mark);
}

/** @param {number} mark */
function checkedMark(mark) {
  if (Number.isInteger(mark) && mark >= 0) return mark;
  throw codedError(TypeError, "ERR_INVALID_ARG_VALUE", `The highWaterMark is invalid. Received ${mark}`);
}

/** @param {() => void} callback */
export const nextTick = (callback) => void ticks.push(callback);

export const repeatedCallback = () => codedError(Error, "ERR_MULTIPLE_CALLBACK", "Callback called multiple times");

/** @param {string} method */
export const notImplemented = (method) =>
  codedError(Error, "ERR_METHOD_NOT_IMPLEMENTED", `The ${method}() method is not implemented`);

export const invalidChunk = () =>
  codedError(TypeError, "ERR_INVALID_ARG_TYPE", 'The "chunk" argument must be a string or a view of bytes');

export class State {
  /** @type {any[]} */
  buffer = [];
  length = 0;
  ended = false;
  /** Whether `_read` or `_write` is still on the stack, so that events must wait for the next tick. */
  sync = true;
  constructed = true;
  destroyed = false;
  closed = false;
  closeEmitted = false;
  errorEmitted = false;
  /** @type {any} */
  errored = null;
  /** A `destroy` that waits for `_construct`. @type {Callback | undefined} */
  afterConstruct;

  /** @param {any} options @param {"readable" | "writable"} side */
  constructor(options, side) {
    this.objectMode = Boolean(options.objectMode || options[`${side}ObjectMode`]);
    const mark = options.highWaterMark ?? options[`${side}HighWaterMark`];
    this.highWaterMark = checkedMark(mark ?? getDefaultHighWaterMark(this.objectMode));
    this.emitClose = options.emitClose !== false;
    this.autoDestroy = options.autoDestroy !== false;
    this.defaultEncoding = options.defaultEncoding ?? "utf8";
  }
}

/** @param {any} stream @returns {State[]} */
export const statesOf = (stream) => [stream._writableState, stream._readableState].filter(Boolean);

/** @param {any} stream @param {Partial<State>} fields */
export function mark(stream, fields) {
  for (const state of statesOf(stream)) Object.assign(state, fields);
}

/** @param {any} stream @param {unknown} error */
export function noteError(stream, error) {
  if (error) for (const state of statesOf(stream)) state.errored ??= error;
}

/** @param {any} stream @param {unknown} error */
function emitError(stream, error) {
  if (statesOf(stream)[0].errorEmitted) return;
  mark(stream, { errorEmitted: true });
  stream.emit("error", error);
}

/**
 * Calls a hook of the stream, which may call back or throw. Only the first outcome counts.
 * @param {(done: Callback) => void} hook @param {Callback} callback
 */
export function callHook(hook, callback) {
  let isDone = false;
  const done = (/** @type {unknown} */ error) => {
    if (isDone) return;
    isDone = true;
    callback(error);
  };
  try {
    hook(done);
  } catch (error) {
    done(error);
  }
}

/** @param {any} stream @param {unknown} [reason] @param {Callback} [callback] */
export function destroy(stream, reason, callback) {
  const [state] = statesOf(stream);
  if (state.destroyed) return void (typeof callback === "function" && callback());
  noteError(stream, reason);
  mark(stream, { destroyed: true });
  const close = (/** @type {unknown} */ error) => {
    noteError(stream, error);
    mark(stream, { closed: true });
    if (typeof callback === "function") callback(error);
    nextTick(() => {
      if (error) emitError(stream, error);
      mark(stream, { closeEmitted: true });
      if (state.emitClose) stream.emit("close");
    });
  };
  const begin = (/** @type {unknown} */ error) => callHook((done) => stream._destroy(error || null, done), close);
  if (state.constructed) begin(reason);
  else state.afterConstruct = (error) => begin(reason ?? error);
}

/** @param {any} stream @param {unknown} error */
export function fail(stream, error, isDeferred = false) {
  const [state] = statesOf(stream);
  if (state.destroyed) return;
  if (state.autoDestroy) return void stream.destroy(error);
  noteError(stream, error);
  if (isDeferred) nextTick(() => emitError(stream, error));
  else emitError(stream, error);
}

/** @param {any} signal @param {any} stream */
export function addAbortSignal(signal, stream) {
  const abort = () => stream.destroy(abortError(signal.reason));
  if (signal.aborted) abort();
  else signal.addEventListener("abort", abort);
  return stream.once("close", () => signal.removeEventListener("abort", abort));
}

/**
 * Takes the hooks from the options, and runs `_construct`.
 * @param {any} stream @param {any} options @param {string[]} hooks @param {() => void} whenReady
 */
export function construct(stream, options, hooks, whenReady) {
  for (const name of [...hooks, "destroy", "construct"]) {
    if (typeof options[name] === "function") stream[`_${name}`] = options[name];
  }
  if (typeof stream._construct === "function") {
    mark(stream, { constructed: false });
    const constructed = (/** @type {unknown} */ error) => {
      mark(stream, { constructed: true });
      const [state] = statesOf(stream);
      if (state.destroyed) state.afterConstruct?.(error);
      else if (error) fail(stream, error, true);
      else whenReady();
    };
    nextTick(() =>
      callHook(
        (done) => stream._construct(done),
        (error) => nextTick(() => constructed(error)),
      ),
    );
  }
  if (options.signal) addAbortSignal(options.signal, stream);
}

/**
 * Defines properties that show fields of a stream's state.
 * @param {object} prototype @param {string} stateName @param {Record<string, string>} fields By property.
 */
export function expose(prototype, stateName, fields) {
  for (const [property, field] of Object.entries(fields)) {
    Object.defineProperty(prototype, property, {
      configurable: true,
      get() {
        return this[stateName]?.[field];
      },
      // Older packages keep flags of their own under these names.
      set(value) {
        if (this[stateName]) this[stateName][field] = value;
      },
    });
  }
}
