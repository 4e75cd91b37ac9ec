// What a run did, and what it told on the way.
"use strict";

const { errorClasses, errorFrom } = require("./errors.js");
const { parse } = require("./json.js");
const { callNow } = require("./native.js");

const { BadArgsError, WaitingError } = errorClasses;

/** @import * as api from "../index.d.ts" */
/** @import { Output } from "./native.js" */

/**
 * Renames the fields of one of stepbox's own objects. The values, which may be a step's data, keep their keys.
 * @param {object} fields
 * @returns {any}
 */
function camelCased(fields) {
  const camelCase = (/** @type {string} */ name) => name.replace(/_([a-z])/g, (_all, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [camelCase(name), value]));
}

/** @param {any} fields @returns {api.Call} */
function callFrom(fields) {
  return { ...camelCased(fields), error: fields.error && errorFrom(fields.error) };
}

/** @param {any} fields @returns {api.StepRecord} */
function stepFrom(fields) {
  return { ...camelCased(fields), error: fields.error && errorFrom(fields.error), usage: camelCased(fields.usage) };
}

/** @param {string} json @returns {api.RunEvent} */
function eventFrom(json) {
  const event = camelCased(parse(json));
  return event.event === "step_ended" ? { ...event, step: stepFrom(event.step) } : event;
}

/** @implements {api.RunRecord} */
class RunRecord {
  #json;
  #contents;

  /** @param {Output} output */
  constructor({ json, taggedResult, blobs }) {
    const fields = parse(json);
    this.#json = json;
    this.#contents = blobs;
    /** @type {api.Status} */
    this.status = fields.status;
    this.result = typeof taggedResult === "string" ? parse(taggedResult, "as buffers") : fields.result;
    /** @type {api.StepboxError | null} */
    this.error = fields.error && Object.assign(errorFrom(fields.error), { record: this });
    /** @type {string} */
    this.logs = fields.logs;
    /** @type {boolean} */
    this.logsTruncated = fields.logs_truncated;
    /** @type {api.Warning[]} */
    this.warnings = fields.warnings.map(camelCased);
    /** @type {api.Usage} */
    this.usage = camelCased(fields.usage);
    /** @type {api.OutputFile[]} */
    this.files = fields.files.map(camelCased);
    /** @type {api.Call[]} */
    this.calls = fields.calls.map(callFrom);
    /** @type {boolean} */
    this.callsTruncated = fields.calls_truncated;
    /** @type {api.StepRecord[]} */
    this.steps = fields.steps.map(stepFrom);
    /** @type {boolean} */
    this.stepsTruncated = fields.steps_truncated;
    /** @type {api.Argument[]} */
    this.arguments = fields.arguments ?? [];
    this.test = Boolean(fields.test);
    this.undone = Boolean(fields.undone);
    /** @type {string | null} */
    this.runId = fields.run_id;
  }

  unwrap() {
    if (this.error !== null) throw this.error;
    if (this.status === "waiting") {
      const message = `the run ${this.runId} waits for an answer or a time, and has no result yet`;
      throw Object.assign(new WaitingError(message), { record: this });
    }
    return this.result;
  }

  /** @param {string} path */
  file(path) {
    const index = this.files.findIndex((file) => file.path === path);
    if (index === -1) {
      const made = this.files.slice(0, 10).map((file) => file.path);
      throw new BadArgsError(`the run made no file \`${path}\`; it made ${made.join(", ") || "none"}`);
    }
    if (this.#contents[index]?.length !== this.files[index].size) {
      throw new BadArgsError(`a stored record does not keep the content of \`${path}\``);
    }
    return this.#contents[index];
  }

  toJsonText() {
    return this.#json;
  }

  toModelText() {
    return callNow((addon) => addon.modelText(this.#json));
  }
}

/**
 * The record of a run that failed before it began.
 * @param {api.StepboxError} error
 */
function failedRecord({ kind, name, message, stepStack, stepId, extra, fix }) {
  const fields = {
    status: "failed",
    result: null,
    error: { kind, name, message, stack: stepStack, step_id: stepId, extra: extra ?? undefined, fix: fix ?? undefined },
    logs: "",
    logs_truncated: false,
    warnings: [],
    usage: { fuel: 0, peak_memory_bytes: 0, duration_us: 0, queued_us: 0 },
    calls: [],
    calls_truncated: false,
    steps: [],
    steps_truncated: false,
    files: [],
    run_id: null,
  };
  return new RunRecord({ json: JSON.stringify(fields), blobs: [] });
}

exports.RunRecord = RunRecord;
exports.camelCased = camelCased;
exports.eventFrom = eventFrom;
exports.failedRecord = failedRecord;
