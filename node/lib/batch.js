// The options of a batch, and its summary.
"use strict";

const { types } = require("node:util");
const check = require("./checks.js");
const { errorFrom } = require("./errors.js");
const { stringify } = require("./json.js");
const { RUN_OPTION_NAMES, snakeCased } = require("./options.js");
const { camelCased } = require("./record.js");

/** @import * as api from "../index.d.ts" */
/** @import { Encoding } from "./json.js" */
/** @import { Checks } from "./options.js" */

/** @type {Checks} These check the types. The native module checks the values. */
const BATCH_OPTIONS = {
  sheet: check.text,
  map: (name, value) => check.record(name, value, check.text),
  encoding: check.text,
  decimalComma: check.flag,
  decimalPoint: check.flag,
  dateFormat: check.text,
  limit: check.number,
  args: (name, value) => (value === null || types.isMap(value) ? value : check.object(name, value)),
  jobs: check.number,
  retries: check.number,
  rate: check.number,
  keepGoing: check.flag,
  step: check.text,
  flowInput: check.object,
  results: check.object,
  keep: (name, value) => check.list(name, value, check.text),
  logs: check.flag,
  resume: check.flag,
  retryFailed: check.flag,
  force: check.flag,
};

/**
 * `Payload` of `bindings/src/batch.rs` as JSON, and the options that any run takes.
 * @param {unknown} input
 * @param {unknown} output
 * @param {api.BatchOptions} options
 * @param {Encoding} encoding That of the target's arguments.
 */
function splitOptions(input, output, options, encoding) {
  const known = [...Object.keys(BATCH_OPTIONS), ...RUN_OPTION_NAMES, "signal"];
  const given = Object.entries(check.only("options", options, known));
  const own = given.filter(([name, value]) => name in BATCH_OPTIONS && value !== undefined);
  const payload = {
    // As absolute paths, so `-` does not mean a standard stream of the program.
    input: check.path("input", input),
    output: check.path("output", output),
    ...snakeCased(own.map(([name, value]) => [name, BATCH_OPTIONS[name](name, value)])),
  };
  return {
    payload: stringify("the batch's options", payload, encoding),
    runOptions: Object.fromEntries(given.filter(([name]) => RUN_OPTION_NAMES.includes(name))),
  };
}

/** @param {string} json @returns {api.BatchSummary} */
function summaryFrom(json) {
  const fields = JSON.parse(json);
  return { ...camelCased(fields), stopped: fields.stopped ? errorFrom(fields.stopped) : null };
}

exports.splitOptions = splitOptions;
exports.summaryFrom = summaryFrom;
