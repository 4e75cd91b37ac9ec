// How a snippet ends, which is as in Node: when no work is left, on an error that nothing handles, or by `exit`.

import { call, halt, operation } from "./abi.js";
import { stepError, unsupported } from "./errors.js";
import { hasRequests, hasWork, runUntil } from "./loop.js";
import { unhandled } from "./promises.js";

const EXIT = operation("exit");

export const lifecycle = {
  isSnippet: false,
  /** What `process.exitCode` says. @type {number | undefined} */
  exitCode: undefined,
  hasExited: false,
  /** Only its pending work keeps it running. */
  isFinishing: false,
};

/** @type {Map<string, Function[]>} */
const listeners = new Map();

/** @param {string} event @param {Function} listener */
export function listen(event, listener) {
  if (!lifecycle.isSnippet) throw unsupported("process.on");
  listeners.set(event, [...(listeners.get(event) ?? []), listener]);
}

/** @param {string} event @param {Function} listener */
export function unlisten(event, listener) {
  listeners.set(event, listeners.get(event)?.filter((other) => other !== listener) ?? []);
}

/** Whether anybody listened. @param {string} event @param {unknown[]} values */
function emit(event, ...values) {
  const all = listeners.get(event) ?? [];
  for (const listener of all) listener(...values);
  return all.length > 0;
}

/** @param {unknown} [code] */
export function exit(code = lifecycle.exitCode ?? 0) {
  if (!lifecycle.isSnippet) call(EXIT, Number(code));
  lifecycle.exitCode = Number(code);
  lifecycle.hasExited = true;
  halt();
}

function failOnRejections() {
  for (const [promise, reason] of unhandled) {
    unhandled.delete(promise);
    if (!emit("unhandledRejection", reason, promise)) throw reason;
  }
}

/** As `runUntil`, with Node's rules for errors. @param {() => boolean} isDone */
export function runStrictly(isDone) {
  const check = () => {
    // The constructor of a promise swallows even what nothing can catch.
    if (lifecycle.hasExited) halt();
    if (unhandled.size > 0) failOnRejections();
    return isDone();
  };
  for (;;) {
    try {
      return runUntil(check);
    } catch (error) {
      if (!emit("uncaughtException", error)) throw error;
    }
  }
}

export function finishWork() {
  lifecycle.isFinishing = true;
  runStrictly(() => !hasWork());
  lifecycle.isFinishing = false;
}

/** A call that has been started is meant to happen. */
export function finishRequests() {
  lifecycle.isFinishing = true;
  runUntil(() => !hasRequests());
}

/** Tells the listeners, and throws if the exit code says so. */
export function end() {
  if (listeners.has("exit")) {
    const all = listeners.get("exit") ?? [];
    listeners.delete("exit");
    for (const listener of all) listener(lifecycle.exitCode ?? 0);
  }
  const code = lifecycle.exitCode;
  lifecycle.exitCode = undefined;
  lifecycle.hasExited = false;
  if (code) throw stepError({ kind: "exception", name: "Exit", message: `the code exited with code ${code}` });
}
