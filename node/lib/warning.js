// How the package reports what it cannot throw.
"use strict";

const { inspect } = require("node:util");

/** @param {string} message @param {unknown} [cause] */
function warn(message, cause) {
  process.emitWarning(message, { type: "StepboxWarning", detail: cause === undefined ? undefined : inspect(cause) });
}

exports.warn = warn;
