// An interpreter whose state lasts from turn to turn.
"use strict";

const { unlessAborted } = require("./abort.js");
const check = require("./checks.js");
const { argumentsJson, encodingFor, inputFiles } = require("./inputs.js");
const { handleOf } = require("./native.js");
const { RunRecord } = require("./record.js");
const { warn } = require("./warning.js");

/** @import * as api from "../index.d.ts" */
/** @import { Handle, Output } from "./native.js" */
/** @import { Runner } from "./runner.js" */

/** @implements {api.Session} */
class Session {
  #runner;
  #handle;
  #isClosed = false;
  /** @type {Promise<unknown>} Threads would take the operations in any order, so they queue here. */
  #queue = Promise.resolve();
  /** @type {api.RunRecord | null} */
  #cancelledTurn = null;

  /**
   * Without a `handle`, the first operation opens it.
   * @param {Runner} runner
   * @param {api.SessionLanguage} language
   * @param {Handle} [handle]
   */
  constructor(runner, language, handle) {
    this.#runner = runner;
    this.#handle = handle;
    /** @readonly */
    this.language = language;
  }

  /** @param {Runner} runner @param {Output} output That of a fork or a restore. */
  static from(runner, output) {
    return new Session(runner, JSON.parse(output.json), handleOf(output));
  }

  get cancelledTurn() {
    return this.#cancelledTurn;
  }

  /** @param {string} code @param {api.Args} [args] @param {api.TurnOptions} [options] */
  async run(code, args, { files, signal, ...options } = {}) {
    const runner = this.#runner.with(options);
    const request = {
      operation: "turn",
      code: check.text("code", code),
      payload: argumentsJson(args, encodingFor(this.language)),
      files: inputFiles(files),
    };
    return this.#enqueue(check.signal(signal), async () => {
      this.#cancelledTurn = null;
      const handle = await this.#open(signal);
      let hasBegun = false;
      try {
        return new RunRecord(await runner.perform(request, handle, signal, () => (hasBegun = true)));
      } catch (error) {
        // For a turn that never began, the engine would give the record of an earlier one.
        if (hasBegun && signal?.aborted) await this.#readCancelledTurn(handle);
        throw error;
      }
    });
  }

  async fork() {
    return Session.from(this.#runner, await this.#perform("fork"));
  }

  async save() {
    return (await this.#perform("save")).blobs[0];
  }

  async close() {
    await this.#enqueue(undefined, async () => {
      this.#isClosed = true;
      if (this.#handle) await this.#runner.perform({ operation: "close_session" }, this.#handle);
    });
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  [Symbol.dispose]() {
    this.close().catch((error) => warn("a session could not be closed", error));
  }

  /** @param {AbortSignal} [signal] */
  async #open(signal) {
    if (this.#handle === undefined) {
      const request = { operation: "open_session", payload: JSON.stringify({ language: this.language }) };
      this.#handle = handleOf(await this.#runner.perform(request, undefined, signal));
      // The engine then gives the answers of a session that has ended.
      if (this.#isClosed) await this.#runner.perform({ operation: "close_session" }, this.#handle);
    }
    return this.#handle;
  }

  /** @param {Handle} handle */
  async #readCancelledTurn(handle) {
    const output = await this.#runner.perform({ operation: "cancelled_turn" }, handle);
    this.#cancelledTurn = output.json === "null" ? null : new RunRecord(output);
  }

  /** @param {string} operation */
  #perform(operation) {
    return this.#enqueue(undefined, async () => this.#runner.perform({ operation }, await this.#open()));
  }

  /**
   * Does `work` after all that was asked for earlier, unless `signal` aborts while it waits.
   * @template T
   * @param {AbortSignal | undefined} signal
   * @param {() => Promise<T>} work
   */
  #enqueue(signal, work) {
    const earlier = this.#queue;
    const done = unlessAborted(earlier, signal).then(work);
    // It resolves to nothing, so that the queue holds no record.
    this.#queue = Promise.allSettled([earlier, done]).then(() => {});
    return done;
  }
}

exports.Session = Session;
