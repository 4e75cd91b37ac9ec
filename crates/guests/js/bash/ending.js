// Ends the step from anywhere in the script. just-bash would turn an exception into an exit status, and carry on.

import { warn } from "../core/abi.js";
import { stepError } from "../core/errors.js";

/** The line is that of the step's own file, also while other code runs. */
export const position = { path: "", line: 1 };

/** Rejects when the step is ended. @type {PromiseWithResolvers<never>} */
export const ending = Promise.withResolvers();

export let hasEnded = false;

/** @type {Set<string>} */
const warned = new Set();

/** @param {string} message */
export const located = (message) => `${position.path}:${position.line}: ${message}`;

/**
 * The promise never settles, so the caller that waits for it runs no further.
 * @param {unknown} error @returns {Promise<never>}
 */
export function endStep(error) {
  hasEnded = true;
  ending.reject(error);
  return new Promise(() => {});
}

/** @param {string} what */
export const lacking = (what) => `${what} is not available in stepbox`;

/** @param {string} what */
export const refuse = (what) =>
  endStep(stepError({ kind: "unsupported", name: "Unsupported", message: located(lacking(what)) }));

/** @param {string} message */
export function warnOnce(message) {
  if (!warned.has(message)) warn(located(message));
  warned.add(message);
}

/** Thrown by our programs for what they lack. It ends the step. */
export class Lack extends Error {}
