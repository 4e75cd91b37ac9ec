// A run in the store, which any process can carry on.
"use strict";

const check = require("./checks.js");
const { parse, stringify } = require("./json.js");
const { RunRecord, camelCased } = require("./record.js");

/** @import * as api from "../index.d.ts" */
/** @import { Runner } from "./runner.js" */

/** @implements {api.StoredRun} */
class StoredRun {
  #runner;

  /** @param {Runner} runner @param {string} runId */
  constructor(runner, runId) {
    this.#runner = runner;
    /** @readonly */
    this.runId = runId;
  }

  /** @param {Runner} runner @param {string} name The run's id, or a name for it such as `last`. */
  static async find(runner, name) {
    const { runId } = await new StoredRun(runner, name).record();
    return new StoredRun(runner, runId ?? name);
  }

  async record() {
    return new RunRecord(await this.#perform("record"));
  }

  /** @returns {Promise<api.Interaction[]>} */
  async interactions() {
    return parse((await this.#perform("interactions")).json).map(camelCased);
  }

  /** @param {string} interaction @param {unknown} [value] @param {api.AnswerOptions} [options] */
  async answer(interaction, value = null, options = {}) {
    check.only("options", options, ["approver", "deny", "signal"]);
    const { approver, deny = false, signal } = options;
    const answer = {
      value,
      approver: approver === undefined ? null : check.text("approver", approver),
      deny: check.flag("deny", deny),
    };
    const fields = { interaction: check.text("interaction", interaction), answer };
    return new RunRecord(await this.#perform("answer", fields, signal));
  }

  /** @param {api.Abortable & { fromFailed?: boolean }} [options] */
  async resume(options = {}) {
    check.only("options", options, ["fromFailed", "signal"]);
    const fields = { from_failed: check.flag("fromFailed", options.fromFailed ?? false) };
    return new RunRecord(await this.#perform("resume", fields, options.signal));
  }

  async cancel() {
    return new RunRecord(await this.#perform("cancel"));
  }

  /** @param {string} operation @param {object} [fields] @param {AbortSignal} [signal] */
  #perform(operation, fields, signal) {
    const payload = stringify("the request", { run_id: this.runId, ...fields });
    const usesOtherTasks = operation === "answer" || operation === "resume";
    return this.#runner.perform({ operation, payload, usesOtherTasks }, undefined, signal);
  }
}

exports.StoredRun = StoredRun;
