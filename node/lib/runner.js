// Has the engine perform an operation, with one set of options.
"use strict";

const { unlessAborted } = require("./abort.js");
const { Callbacks } = require("./callbacks.js");
const check = require("./checks.js");
const { addon, complete } = require("./native.js");
const { runOptions, runSettings } = require("./options.js");

/** @import { Backend } from "./backend.js" */
/** @import { Handle, Request } from "./native.js" */
/** @import { Checked } from "./options.js" */

class Runner {
  #backend;
  #options;
  #settings;

  /** @param {Backend} backend @param {Checked} options */
  constructor(backend, options) {
    this.#backend = backend;
    this.#options = options;
    this.#settings = runSettings(options);
  }

  /**
   * One in which `options` replace its own.
   * @param {object} options
   * @returns {Runner}
   */
  with(options) {
    if (Object.keys(options).length === 0) return this;
    return new Runner(this.#backend, { ...this.#options, ...runOptions(options) });
  }

  nativeOptions() {
    return this.#backend.options(this.#settings, Boolean(this.#options.approve), Boolean(this.#options.onEvent));
  }

  /**
   * @param {Request & { usesOtherTasks?: boolean }} request The steps of a flow and the rows of a batch do that.
   * @param {Handle} [handle] What it acts on.
   * @param {AbortSignal} [signal]
   * @param {() => void} [onStart] Is called if the engine is given the request.
   */
  async perform(request, handle, signal, onStart) {
    check.signal(signal)?.throwIfAborted();
    const options = await unlessAborted(this.nativeOptions(), signal);
    signal?.throwIfAborted();
    onStart?.();
    const { tools = {}, approve, onEvent } = this.#options;
    const hasOwnOptions = request.usesOtherTasks && Boolean(approve || onEvent || Object.keys(tools).length > 0);
    const callbacks = new Callbacks(this.#options);
    const output = await complete(
      (inbox) => addon.perform(options, { ...request, hasOwnOptions }, handle, inbox),
      signal,
      (message) => callbacks.receive(message),
    ).finally(() => callbacks.close());
    // The run is over and stands, so an abort only ends the wait for a slow `onEvent`.
    if (callbacks.delivered) await unlessAborted(callbacks.delivered, signal).catch(() => {});
    return output;
  }
}

exports.Runner = Runner;
