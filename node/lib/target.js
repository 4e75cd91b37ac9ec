// A script or a flow that is ready to run.
"use strict";

const { splitOptions, summaryFrom } = require("./batch.js");
const check = require("./checks.js");
const { argumentsJson, inputFiles } = require("./inputs.js");
const { parse, stringify } = require("./json.js");
const { targetTool } = require("./model-tool.js");
const { RunRecord } = require("./record.js");

/** @import * as api from "../index.d.ts" */
/** @import { Encoding } from "./json.js" */
/** @import { Handle } from "./native.js" */
/** @import { Runner } from "./runner.js" */

/**
 * @typedef {object} Loaded
 * @property {Handle} handle
 * @property {Encoding} encoding That of its arguments.
 * @property {string} [path] Where it is in the workspace.
 */

/** @implements {api.Target} */
class Target {
  #runner;
  #loaded;
  #schema;

  /** @param {Runner} runner @param {Loaded} loaded @param {string} schema */
  constructor(runner, loaded, schema) {
    this.#runner = runner;
    this.#loaded = loaded;
    this.#schema = schema;
    /** @readonly @type {api.ObjectSchema} */
    this.schema = parse(schema);
  }

  /** @param {Runner} runner @param {Loaded} loaded @param {AbortSignal} [signal] */
  static async prepare(runner, loaded, signal) {
    const { json } = await runner.perform({ operation: "prepare" }, loaded.handle, signal);
    return new Target(runner, loaded, json);
  }

  /** @param {api.Args} [args] @param {api.TurnOptions} [options] */
  async run(args, { files, signal, ...options } = {}) {
    const request = {
      operation: "run",
      payload: argumentsJson(args, this.#loaded.encoding),
      files: inputFiles(files),
      usesOtherTasks: this.#loaded.path !== undefined,
    };
    return new RunRecord(await this.#runner.with(options).perform(request, this.#loaded.handle, signal));
  }

  /** @param {string} stepId @param {api.Args} [args] @param {api.StepOptions} [options] */
  async runStep(stepId, args, options = {}) {
    const { flowInput, results, resume, error, fromRun, iterations, ...others } = options;
    const { source, trustedSource, inputs, signal, ...runOptions } = others;
    const payload = stringify("the step's state", {
      id: check.text("stepId", stepId),
      args,
      flow_input: flowInput,
      results,
      resume,
      error,
      from_run: fromRun,
      iterations,
      source,
      trusted_source: trustedSource === undefined ? undefined : check.flag("trustedSource", trustedSource),
      inputs,
    });
    const runner = this.#runner.with(fromRun === undefined ? runOptions : { ...runOptions, store: true });
    const request = { operation: "step", payload, usesOtherTasks: true };
    return new RunRecord(await runner.perform(request, this.#loaded.handle, signal));
  }

  /** @param {string | URL} input @param {string | URL} output @param {api.BatchOptions} [options] */
  async batch(input, output, options = {}) {
    const { payload, runOptions } = splitOptions(input, output, options, this.#loaded.encoding);
    const request = { operation: "batch", payload, usesOtherTasks: true };
    const { json } = await this.#runner.with(runOptions).perform(request, this.#loaded.handle, options.signal);
    return summaryFrom(json);
  }

  /** @param {api.ModelToolOptions} [options] */
  async asTool({ name = this.#loaded.path, description, ...options } = {}) {
    if (name === undefined) throw new TypeError("prepared code needs a `name` to be a tool");
    const labels = {
      name: check.text("name", name),
      description: check.text("description", description ?? (await this.#describe(name))),
    };
    return targetTool(this.#runner.with(options), this.#loaded, labels, this.#schema);
  }

  /** @param {string} name @returns {Promise<string>} */
  async #describe(name) {
    if (this.#loaded.path === undefined) return `Runs ${name}.`;
    return JSON.parse((await this.#runner.perform({ operation: "describe" }, this.#loaded.handle)).json);
  }
}

exports.Target = Target;
