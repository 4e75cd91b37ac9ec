// The event loop: timers and requests wait in the host, and promise jobs run in between.

import { ask, attach, call, operation, parse, receive, runJobs, stringify, wait } from "./abi.js";
import { stepError } from "./errors.js";
import { replaceRich, revived } from "./values.js";

const ANSWER = operation("answer");
const ANSWER_BODY = operation("answer_body");
const CANCEL = operation("cancel");
const START = operation("start");
const TIMER = operation("timer");

/** @typedef {{kind: string} & Record<string, unknown>} HostRequest */
/** @typedef {{value: any, body: Uint8Array}} Answer */

/** @type {Map<number, (() => void) & {resume?: () => void}>} */
const callbacks = new Map();
/** The ids of the requests among them. @type {Set<number>} */
const requests = new Set();
/** The ids of those that wait for a socket's input or more of a response, which may never come. @type {Set<number>} */
const receives = new Set();
/** The ids of the timers and receives that do not keep a snippet running. @type {Set<number>} */
const unreferenced = new Set();

/** What `process.nextTick` has queued. It goes before promise jobs. @type {(() => void)[]} */
export const ticks = [];

export function runTicksAndJobs() {
  do {
    while (ticks.length > 0) for (const tick of ticks.splice(0)) tick();
    runJobs();
  } while (ticks.length > 0);
}

/** How often the loop has been woken. */
export let rounds = 0;

/** How many turns of a session have begun. */
export let turns = 0;

export const hasRequests = () => requests.size > 0;
export const hasWork = () => callbacks.size > unreferenced.size;
export const isPending = (/** @type {number} */ id) => callbacks.has(id);

export function describeWork() {
  const sockets = receives.size > 0 ? `, open sockets: ${receives.size}` : "";
  return `timers: ${callbacks.size - requests.size - receives.size}, calls: ${requests.size}${sockets}`;
}

/** @param {number} id */
function forget(id) {
  if (!requests.delete(id)) receives.delete(id);
  unreferenced.delete(id);
  return callbacks.delete(id);
}

/** Cancels the requests, and lets no timer or socket keep the code running. */
export function abandonWork() {
  for (const id of callbacks.keys()) {
    if (requests.has(id)) cancel(id);
    else unreferenced.add(id);
  }
}

/** The host drops all at the end of a turn. Timers start again, but keep no later turn running. */
export function resumeTimers() {
  turns++;
  ticks.length = 0;
  if (callbacks.size === 0) return;
  for (const [id, callback] of Array.from(callbacks)) {
    forget(id);
    callback.resume?.();
  }
}

/**
 * Runs the loop until `isDone`. Returns false if nothing is left that could make it so.
 * @param {() => boolean} isDone
 */
export function runUntil(isDone) {
  for (;;) {
    if (ticks.length === 0) runJobs();
    if (ticks.length > 0) runTicksAndJobs();
    if (isDone()) return true;
    const id = wait(0);
    if (id === 0) return false;
    rounds++;
    const callback = callbacks.get(id);
    forget(id);
    callback?.();
  }
}

/**
 * Waits for one of `ids`, and runs its callback and nothing else. Only for when the step's own code is over, since
 * whatever else is done meanwhile is passed over.
 * @param {number[]} ids
 */
export function runOneOf(ids) {
  let id;
  do id = wait(0);
  while (id !== 0 && !ids.includes(id));
  const callback = callbacks.get(id);
  // The host has nothing pending if it gives 0.
  for (const done of id === 0 ? ids : [id]) forget(done);
  callback?.();
}

/**
 * @param {number} milliseconds
 * @param {() => void} callback
 */
export function startTimer(milliseconds, callback) {
  const id = call(TIMER, milliseconds * 1e6);
  callbacks.set(id, callback);
  return id;
}

/**
 * @param {number} id
 * @param {boolean} isReferenced
 */
export function setReferenced(id, isReferenced) {
  if (isReferenced) unreferenced.delete(id);
  else if (callbacks.has(id)) unreferenced.add(id);
}

/**
 * Abandons a timer or request.
 * @param {number} id
 */
export function cancel(id) {
  if (forget(id)) call(CANCEL, id);
}

/**
 * @param {HostRequest} request
 * @param {string | Uint8Array} [body]
 */
function start(request, body) {
  const json = stringify(request, request.kind === "tool" ? replaceRich : undefined);
  if (body !== undefined) attach(body);
  return call(START, 0, 0, json);
}

/**
 * The answer that `wait` has just delivered. `failure` carries the stack of the caller.
 * @param {Error} [failure]
 * @returns {Answer}
 */
function takeAnswer(failure) {
  const answer = parse(String(ask(ANSWER)));
  if (answer.error) throw Object.assign(stepError(answer.error), failure && { stack: failure.stack });
  return { value: answer.has_bytes ? revived(answer.ok) : answer.ok, body: receive(call(ANSWER_BODY)) };
}

/**
 * Asks the host for something outside the sandbox. After `cancel(id)`, `answer` never settles.
 * @param {HostRequest} request
 * @param {string | Uint8Array} [body]
 * @returns {{id: number, answer: Promise<Answer>}}
 */
export function startRequest(request, body) {
  const id = start(request, body);
  const failure = new Error();
  requests.add(id);
  const answer = new Promise((resolve, reject) => {
    callbacks.set(id, () => {
      try {
        resolve(takeAnswer(failure));
      } catch (error) {
        reject(error);
      }
    });
  });
  return { id, answer };
}

/**
 * As `startRequest`, for input that may never come, so that a script's end does not wait for it.
 * @param {HostRequest} request
 * @param {() => Error} lateFailure Makes the error that it fails with in a session's next turn.
 * @returns {{id: number, answer: Promise<Answer>}}
 */
export function startReceive(request, lateFailure) {
  const id = start(request);
  receives.add(id);
  const answer = new Promise((resolve, reject) => {
    const deliver = () => resolve(Promise.try(takeAnswer));
    callbacks.set(id, Object.assign(deliver, { resume: () => reject(lateFailure()) }));
  });
  return { id, answer };
}

/**
 * As `startRequest`, with a callback, so that what that throws is uncaught as in Node. Gives the id.
 * @param {HostRequest} request
 * @param {Uint8Array | undefined} body
 * @param {(error: Error | undefined, answer: Answer) => void} callback
 */
export function startSocketRequest(request, body, callback) {
  const id = start(request, body);
  (request.kind === "tcp_receive" ? receives : requests).add(id);
  callbacks.set(id, () => {
    let answer;
    try {
      answer = takeAnswer();
    } catch (/** @type {any} */ error) {
      return callback(error, { value: null, body: new Uint8Array() });
    }
    callback(undefined, answer);
  });
  return id;
}

/**
 * As `startRequest`, but nothing else runs until the answer is there.
 * @param {HostRequest} request
 */
export function requestNow(request) {
  wait(start(request));
  return takeAnswer().value;
}
