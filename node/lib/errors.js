// A class for each kind of error.
"use strict";

/** @import * as api from "../index.d.ts" */

/**
 * `error` of a record, as the native module writes it.
 * @typedef {object} ErrorJson
 * @property {api.ErrorKind} kind
 * @property {string} name
 * @property {string} message
 * @property {string | null} stack
 * @property {string | null} step_id
 * @property {Record<string, unknown>} [extra]
 * @property {api.Fix} [fix]
 */

class StepboxError extends Error {
  /** @type {api.ErrorKind} */
  static kind = "host";

  /** @type {string | null} */
  stepStack = null;
  /** @type {string | null} */
  stepId = null;
  /** @type {Record<string, unknown> | null} */
  extra = null;
  /** @type {api.Fix | null} */
  fix = null;
  /** @type {api.RunRecord | null} */
  record = null;

  /** @param {string} message @param {{ cause?: unknown }} [options] */
  constructor(message, options) {
    super(message, options);
    this.name = new.target.name;
    this.kind = new.target.kind;
    // A record holds its error, and loggers should not follow the way back.
    Object.defineProperty(this, "record", { enumerable: false });
  }

  toJSON() {
    const { kind, name, message, stepStack, stepId, extra, fix } = this;
    return { kind, name, message, stepStack, stepId, extra, fix };
  }
}

class StepError extends StepboxError {
  static kind = /** @type {const} */ ("exception");
}

class StepSyntaxError extends StepboxError {
  static kind = /** @type {const} */ ("syntax");
}

class FuelError extends StepboxError {
  static kind = /** @type {const} */ ("fuel");
}

class StepTimeoutError extends StepboxError {
  static kind = /** @type {const} */ ("timeout");
}

class StepMemoryError extends StepboxError {
  static kind = /** @type {const} */ ("memory");
}

class StackError extends StepboxError {
  static kind = /** @type {const} */ ("stack");
}

class ResultSizeError extends StepboxError {
  static kind = /** @type {const} */ ("result_size");
}

class BadResultError extends StepboxError {
  static kind = /** @type {const} */ ("bad_result");
}

class BadArgsError extends StepboxError {
  static kind = /** @type {const} */ ("bad_args");
}

class DeniedError extends StepboxError {
  static kind = /** @type {const} */ ("denied");
}

class UnsupportedError extends StepboxError {
  static kind = /** @type {const} */ ("unsupported");
}

class RunCancelledError extends StepboxError {
  static kind = /** @type {const} */ ("cancelled");
}

class BusyError extends StepboxError {
  static kind = /** @type {const} */ ("busy");
}

class FlowError extends StepboxError {
  static kind = /** @type {const} */ ("flow");
}

class HostError extends StepboxError {
  static kind = /** @type {const} */ ("host");
}

class WaitingError extends StepboxError {
  static kind = /** @type {const} */ ("waiting");
}

const errorClasses = {
  StepboxError,
  StepError,
  StepSyntaxError,
  FuelError,
  StepTimeoutError,
  StepMemoryError,
  StackError,
  ResultSizeError,
  BadResultError,
  BadArgsError,
  DeniedError,
  UnsupportedError,
  RunCancelledError,
  BusyError,
  FlowError,
  HostError,
  WaitingError,
};

const classesByKind = new Map(Object.values(errorClasses).map((errorClass) => [errorClass.kind, errorClass]));

/** @param {ErrorJson} json */
function errorFrom(json) {
  const error = new (classesByKind.get(json.kind) ?? StepboxError)(json.message);
  error.kind = json.kind;
  error.name = json.name;
  error.stepStack = json.stack;
  error.stepId = json.step_id;
  error.extra = json.extra ?? null;
  error.fix = json.fix ?? null;
  return error;
}

exports.errorClasses = errorClasses;
exports.errorFrom = errorFrom;
