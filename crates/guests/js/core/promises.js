// Waits for promises from outside any async function, and keeps track of those that nobody handles.

import { parse, warn } from "./abi.js";
import { report, stepError } from "./errors.js";
import { runTicksAndJobs, runUntil } from "./loop.js";

/** @typedef {{state: "pending" | "fulfilled" | "rejected", value: any}} Watched */

/** With their reasons. @type {Map<Promise<unknown>, unknown>} */
export const unhandled = new Map();

/** @type {(promise: Promise<unknown>, reason: unknown, handled: number) => void} */
export const trackRejection = (promise, reason, handled) =>
  void (handled ? unhandled.delete(promise) : unhandled.set(promise, reason));

export function warnOfRejections() {
  for (const reason of new Set(unhandled.values())) {
    const { name, message } = parse(report(reason));
    warn(`a promise was rejected and never awaited: ${name}: ${message}`);
  }
  unhandled.clear();
}

/** @param {Promise<unknown>} promise */
export function watch(promise) {
  /** @type {Watched} */
  const watched = { state: "pending", value: undefined };
  promise.then(
    (value) => ((watched.state = "fulfilled"), (watched.value = value)),
    (value) => ((watched.state = "rejected"), (watched.value = value)),
  );
  return watched;
}

/**
 * @param {Watched} watched
 * @param {typeof runUntil} [run]
 */
export function outcomeOf(watched, run = runUntil) {
  if (!run(() => watched.state !== "pending")) {
    const message = "the step waits for a promise that nothing can settle: no timer or call is pending";
    throw stepError({ kind: "exception", name: "UnsettledPromise", message });
  }
  if (watched.state === "rejected") throw watched.value;
  return watched.value;
}

/** Starts importing a module of the step. @param {string} name */
export function load(name) {
  const watched = watch(import(`step:${name}`));
  runTicksAndJobs();
  return watched;
}
