// Tools for a model: their definitions, and the running of its calls.
"use strict";

const check = require("./checks.js");
const { StepboxError } = require("./errors.js").errorClasses;
const { stringify } = require("./json.js");
const { callNow, handleOf } = require("./native.js");
const { RunRecord, failedRecord } = require("./record.js");

/** @import * as api from "../index.d.ts" */
/** @import { Handle, Request } from "./native.js" */
/** @import { Runner } from "./runner.js" */
/** @typedef {{ name: string, description: string, input_schema: api.ObjectSchema }} Spec */

/**
 * A schema that lets everything through, so that the model reads stepbox's own account of a mistake.
 * @param {api.ObjectSchema} schema
 * @returns {api.AiSdkTool["inputSchema"]}
 */
function aiSdkSchema(schema) {
  const copy = () => structuredClone(schema);
  /** @type {api.AiSdkTool["inputSchema"]["~standard"]} */
  const standard = {
    version: 1,
    vendor: "stepbox",
    validate: (value) => ({ value }),
    jsonSchema: { input: copy, output: copy },
  };
  // The SDK prefers its own form. From a Standard Schema, it would forbid every key of an open object such as `args`.
  const ownForm = { [Symbol.for("vercel.ai.schema")]: true, jsonSchema: copy(), validate: undefined };
  return { ...ownForm, "~standard": standard };
}

/** @implements {api.ModelTool} */
class ModelTool {
  #runner;
  #handle;
  #requestFor;

  /**
   * @param {Runner} runner
   * @param {Handle} handle
   * @param {Spec} spec
   * @param {(json: string) => Request} requestFor Takes the model's arguments.
   */
  constructor(runner, handle, spec, requestFor) {
    this.#runner = runner;
    this.#handle = handle;
    this.#requestFor = requestFor;
    /** @readonly */
    this.name = spec.name;
    /** @readonly */
    this.description = spec.description;
    /** @readonly */
    this.inputSchema = spec.input_schema;
  }

  anthropic() {
    return { name: this.name, description: this.description, input_schema: structuredClone(this.inputSchema) };
  }

  /** @returns {api.OpenAiChatTool} */
  openai() {
    return { type: "function", function: this.#function() };
  }

  /** @returns {api.OpenAiResponsesTool} */
  openaiResponses() {
    return { type: "function", ...this.#function(), strict: false };
  }

  /** @returns {api.AiSdkTool} */
  aiSdk() {
    return {
      description: this.description,
      inputSchema: aiSdkSchema(this.inputSchema),
      execute: (input, options) => this.call(input, { signal: options?.abortSignal }),
    };
  }

  /** @param {unknown} input @param {api.Abortable} [options] */
  async call(input, options) {
    return (await this.run(input, options)).toModelText();
  }

  /** @param {unknown} input @param {api.Abortable} [options] */
  async run(input, options = {}) {
    check.only("options", options, ["signal"]);
    const { signal } = options;
    const encoding = { taggedBytes: this instanceof CodeTool };
    try {
      const json = typeof input === "string" ? check.text("input", input) : stringify("the arguments", input ?? {}, encoding);
      return new RunRecord(await this.#runner.perform(this.#requestFor(json), this.#handle, signal));
    } catch (error) {
      if (error instanceof StepboxError && !signal?.aborted) return failedRecord(error);
      throw error;
    }
  }

  #function() {
    return { name: this.name, description: this.description, parameters: structuredClone(this.inputSchema) };
  }
}

/** @implements {api.CodeTool} */
class CodeTool extends ModelTool {
  #perform;

  /** @param {Runner} runner @param {Handle} handle @param {Spec} spec */
  constructor(runner, handle, spec) {
    super(runner, handle, spec, (payload) => ({ operation: "call_code_tool", payload }));
    this.#perform = (/** @type {Request} */ request) => runner.perform(request, handle);
  }

  /** @param {string} name */
  async endSession(name) {
    await this.#perform({ operation: "end_session", payload: JSON.stringify({ name: check.text("name", name) }) });
  }

  async endSessions() {
    await this.#perform({ operation: "end_sessions" });
  }

  [Symbol.asyncDispose]() {
    return this.endSessions();
  }
}

/** @param {Runner} runner @param {{ name?: string, description?: string }} labels */
async function codeTool(runner, { name, description }) {
  const handle = handleOf(await runner.perform({ operation: "code_tool" }));
  /** @type {Spec} */
  const spec = JSON.parse((await runner.perform({ operation: "code_tool_spec" }, handle)).json);
  if (name !== undefined) {
    spec.name = JSON.parse(callNow((addon) => addon.toolSpec(check.text("name", name), "", "{}"))).name;
  }
  if (description !== undefined) spec.description = check.text("description", description);
  return new CodeTool(runner, handle, spec);
}

/**
 * @param {Runner} runner
 * @param {{ handle: Handle, path?: string }} target
 * @param {{ name: string, description: string }} labels
 * @param {string} schema
 */
async function targetTool(runner, { handle, path }, { name, description }, schema) {
  const untrusting = runner.with({ trustedArgs: false });
  // A wrong option is the program's mistake, and must not reach the model as a failed call.
  await untrusting.nativeOptions();
  /** @type {Spec} */
  const spec = JSON.parse(callNow((addon) => addon.toolSpec(name, description, schema)));
  return new ModelTool(untrusting, handle, spec, (json) => ({
    operation: "run",
    payload: callNow((addon) => addon.toolArguments(spec.name, schema, json)),
    usesOtherTasks: path !== undefined,
  }));
}

exports.codeTool = codeTool;
exports.targetTool = targetTool;
