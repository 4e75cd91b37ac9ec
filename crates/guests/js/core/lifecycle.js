// How a snippet ends, which is as in Node: when no work is left, on an error that nothing handles, or by `exit`.

import { call, halt, operation, warn } from "./abi.js";
import { stepError, unsupported } from "./errors.js";
import { abandonWork, cancel, describeWork, hasRequests, hasWork, rounds, runUntil, setReferenced, startTimer } from "./loop.js";
import { unhandled } from "./promises.js";

const EXIT = operation("exit");
/** How long what may have lost a race is waited for. */
const LOSERS_MILLISECONDS = 1000;

export const lifecycle = {
  isSnippet: false,
  /** What `process.exitCode` says. @type {number | undefined} */
  exitCode: undefined,
  hasExited: false,
  /** Only its pending work keeps it running. */
  isFinishing: false,
  /** The round of the loop in which it first started a race. @type {number | undefined} */
  racedAt: undefined,
  /** Sends what sockets still hold. It is set once there is a socket. @type {(() => void) | undefined} */
  flushSockets: undefined,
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
  if (!lifecycle.isSnippet) {
    lifecycle.flushSockets?.();
    call(EXIT, Number(code));
  }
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

/** Notes each race, since code uses one to get past what hangs. */
export function watchRaces() {
  for (const name of /** @type {const} */ (["race", "any"])) {
    Promise[name] = new Proxy(/** @type {any} */ (Promise[name]), {
      apply: (...call) => ((lifecycle.racedAt ??= rounds), Reflect.apply(...call)),
    });
  }
}

/** @param {typeof runUntil} run @param {() => boolean} isPending */
function finish(run, isPending) {
  lifecycle.isFinishing = true;
  const hasAwaitedRace = lifecycle.racedAt !== undefined && lifecycle.racedAt < rounds;
  const patience = hasAwaitedRace && isPending() ? startTimer(LOSERS_MILLISECONDS, giveUp) : 0;
  if (patience !== 0) setReferenced(patience, false);
  try {
    run(() => !isPending());
  } finally {
    if (patience !== 0) cancel(patience);
    lifecycle.isFinishing = false;
  }
}

function giveUp() {
  warn(`pending work was dropped 1 s after the code had ended, as what lost a race (${describeWork()})`);
  abandonWork();
}

export const finishWork = () => finish(runStrictly, hasWork);

/** A call that has been started is meant to happen. */
export const finishRequests = () => finish(runUntil, hasRequests);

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
