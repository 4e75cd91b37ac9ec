// The options of a sandbox or a run, and the settings that the native module takes for them.
"use strict";

const { isAbsolute } = require("node:path");
const { types } = require("node:util");
const check = require("./checks.js");
const { BadArgsError } = require("./errors.js").errorClasses;
const { parse, stringify } = require("./json.js");
const { HostTool } = require("./tools.js");

/** @import * as api from "../index.d.ts" */

/**
 * A checked copy of options, which later changes to the caller's arrays and objects do not reach.
 * @typedef {Functions & { [name: string]: any }} Checked
 * @typedef {Pick<api.Options, "approve" | "onEvent"> & { tools?: Record<string, HostTool> }} Functions
 * @typedef {Record<string, (name: string, value: unknown) => unknown>} Checks
 */

/** @param {string} name @param {unknown} value */
function amount(name, value) {
  if (typeof value === "string") return value;
  if (typeof value !== "number" && typeof value !== "bigint") throw check.wrongType(name, "a number or text", value);
  return String(value);
}

/** @param {string} name @param {unknown} value */
function milliseconds(name, value) {
  if (typeof value !== "number") throw check.wrongType(name, "a number of milliseconds", value);
  if (!(value >= 0 && value <= Number.MAX_SAFE_INTEGER)) throw new BadArgsError(`\`${name}\` cannot be ${value} ms`);
  return Math.ceil(value);
}

/** @param {string} name @param {unknown} value */
function duration(name, value) {
  if (typeof value !== "string") return `${milliseconds(name, value)}ms`;
  // The engine would read it as seconds.
  if (Number.isFinite(Number(value))) throw new BadArgsError(`\`${name}\` as text needs a unit, as in "30s"`);
  return value;
}

/** @param {string} name @param {unknown} value */
function seed(name, value) {
  if (typeof value !== "number" && typeof value !== "bigint") throw check.wrongType(name, "a number", value);
  const isWhole = typeof value === "bigint" ? value < 2n ** 64n : Number.isSafeInteger(value);
  if (!isWhole || value < 0) throw new BadArgsError(`\`${name}\` is a whole number from 0 to 2n ** 64n - 1n`);
  return value;
}

/** @param {string} name @param {unknown} value */
function epochSeconds(name, value) {
  if (!types.isDate(value)) throw check.wrongType(name, "a Date", value);
  if (Number.isNaN(value.getTime())) throw new BadArgsError(`\`${name}\` is an invalid date`);
  return value.getTime() / 1000;
}

/** @param {string} name @param {unknown} value */
function mount(name, value) {
  const text = check.text(name, value);
  // The current folder may change. What names no folder is left for the engine to refuse.
  return text.indexOf(":") > 0 && !isAbsolute(text) ? `${process.cwd()}/${text}` : text;
}

/** @param {string} name @param {unknown} value */
function objectStorage(name, value) {
  return typeof value === "string" && value.includes("://") ? value : check.path(name, value);
}

/** @param {string} name @param {unknown} given */
function secret(name, given) {
  if (typeof given === "string") return [given, []];
  const { value, hosts } = check.only(name, given, ["value", "hosts"]);
  const checkedHosts = texts(`${name}.hosts`, hosts);
  if (checkedHosts.length === 0) throw new BadArgsError(`\`${name}\` is bound to no host; name one, or give a string`);
  return [check.text(`${name}.value`, value), checkedHosts];
}

/** @param {string} name @param {unknown} value */
function texts(name, value) {
  return check.list(name, value, check.text);
}

/** @param {string} name @param {unknown} value */
function jsonObject(name, value) {
  return parse(stringify(`\`${name}\``, check.object(name, value)));
}

/** @param {Checks[string]} checkValue @returns {Checks[string]} */
function nullable(checkValue) {
  return (name, value) => (value === null ? null : checkValue(name, value));
}

/** @type {Checks} */
const LIMITS = {
  fuel: amount,
  timeout: duration,
  memory: amount,
  maxArgs: amount,
  maxResult: amount,
  maxLogs: amount,
  maxCalls: amount,
  maxBody: amount,
  maxTraffic: amount,
  maxTmp: amount,
  maxWrites: amount,
};

/** @type {Checks} */
const RUN_OPTIONS = {
  ...LIMITS,
  allowNet: texts,
  allowPrivate: texts,
  allowTcp: texts,
  allowVar: texts,
  mounts: (name, value) => check.list(name, value, mount),
  env: (name, value) => check.record(name, value, check.text),
  extraCertificates: nullable(check.text),
  s3: nullable(objectStorage),
  resumeUrl: nullable(check.text),
  variables: (name, value) => check.record(name, value, check.text),
  secrets: (name, value) => check.record(name, value, secret),
  resources: jsonObject,
  trustedArgs: check.flag,
  seed: nullable(seed),
  now: nullable(epochSeconds),
  compile: check.text,
  tools: (name, value) => check.record(name, value, (toolName, given) => new HostTool(toolName, given)),
  approve: nullable(check.callable),
  approvalTimeout: (name, value) => milliseconds(name, value) / 1000,
  onEvent: nullable(check.callable),
  store: check.flag,
  strict: check.flag,
  triggered: check.flag,
  test: check.flag,
  stubs: jsonObject,
  answers: (name, value) => check.record(name, jsonObject(name, value), (_step, answer) => ({ value: answer })),
  skipWaits: check.flag,
};

/** @type {Checks} */
const SANDBOX_OPTIONS = {
  ...RUN_OPTIONS,
  workspace: check.path,
  environment: check.text,
  packages: (name, value) => check.list(name, value, check.path),
};

/** @type {Checks} */
const EXECUTOR_SETTINGS = {
  slots: amount,
  queueTimeout: duration,
  totalMemory: amount,
  cacheDir: check.path,
  cacheSize: amount,
  stateDir: check.path,
  maxSessions: amount,
  sessionMemory: amount,
  sessionIdleTimeout: duration,
};

/**
 * In the order of `checks`, so that the same options give the same settings. One that is `undefined` is left out.
 * @param {string} name
 * @param {unknown} given
 * @param {Checks} checks
 * @returns {Checked}
 */
function checked(name, given, checks) {
  const options = check.only(name, given, Object.keys(checks));
  const present = Object.keys(checks).filter((key) => options[key] !== undefined);
  return Object.fromEntries(present.map((key) => [key, checks[key](key, options[key])]));
}

/** @param {unknown} given */
function runOptions(given) {
  return checked("options", given, RUN_OPTIONS);
}

/** @param {unknown} given */
function sandboxOptions(given) {
  return checked("options", given, SANDBOX_OPTIONS);
}

/** @param {[string, unknown][]} entries */
function snakeCased(entries) {
  const snakeCase = (/** @type {string} */ name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(entries.map(([name, value]) => [snakeCase(name), value]));
}

/**
 * The JSON that `bindings/src/config.rs` reads.
 * @param {unknown} given
 */
function executorSettings(given) {
  return JSON.stringify(snakeCased(Object.entries(checked("executor", given, EXECUTOR_SETTINGS))));
}

/**
 * `Given` of `bindings/src/options.rs`, as JSON.
 * @param {Checked} options
 */
function runSettings(options) {
  const { tools = {}, approve: _approve, onEvent: _onEvent, extraCertificates, ...others } = options;
  const { test, stubs = {}, answers = {}, skipWaits = false, ...plain } = others;
  const hasTestOptions = skipWaits || Object.keys(stubs).length > 0 || Object.keys(answers).length > 0;
  if (hasTestOptions && test === false) {
    throw new BadArgsError("only a test run takes `stubs`, `answers` and `skipWaits`, and `test` is off");
  }
  const entries = Object.entries(plain);
  const settings = {
    ...snakeCased(entries.filter(([name]) => !(name in LIMITS))),
    limits: snakeCased(entries.filter(([name]) => name in LIMITS)),
    certificates: extraCertificates,
    tools: Object.entries(tools).map(([name, tool]) => ({ name, ...tool.settings })),
    test: test || hasTestOptions ? { stubs, answers, skip_waits: skipWaits } : undefined,
  };
  return stringify("the options", settings, { bigIntegers: true });
}

exports.RUN_OPTION_NAMES = Object.keys(RUN_OPTIONS);
exports.executorSettings = executorSettings;
exports.runOptions = runOptions;
exports.runSettings = runSettings;
exports.sandboxOptions = sandboxOptions;
exports.snakeCased = snakeCased;
