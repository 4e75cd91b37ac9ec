// The package is CommonJS, so that `require` and `import` give the same classes on every version of Node.
// `import` finds the names by reading the assignments below.
"use strict";

const { errorClasses } = require("./errors.js");
const { Sandbox } = require("./sandbox.js");
const { tool } = require("./tools.js");

exports.Sandbox = Sandbox;
exports.tool = tool;

exports.StepboxError = errorClasses.StepboxError;
exports.StepError = errorClasses.StepError;
exports.StepSyntaxError = errorClasses.StepSyntaxError;
exports.FuelError = errorClasses.FuelError;
exports.StepTimeoutError = errorClasses.StepTimeoutError;
exports.StepMemoryError = errorClasses.StepMemoryError;
exports.StackError = errorClasses.StackError;
exports.ResultSizeError = errorClasses.ResultSizeError;
exports.BadResultError = errorClasses.BadResultError;
exports.BadArgsError = errorClasses.BadArgsError;
exports.DeniedError = errorClasses.DeniedError;
exports.UnsupportedError = errorClasses.UnsupportedError;
exports.RunCancelledError = errorClasses.RunCancelledError;
exports.BusyError = errorClasses.BusyError;
exports.FlowError = errorClasses.FlowError;
exports.HostError = errorClasses.HostError;
exports.WaitingError = errorClasses.WaitingError;
