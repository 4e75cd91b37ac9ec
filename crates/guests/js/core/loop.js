// The event loop: timers and requests wait in the host, and promise jobs run in between.

import { ask, attach, call, operation, parse, receive, runJobs, stringify, wait } from "./abi.js";
import { stepError } from "./errors.js";

const ANSWER = operation("answer");
const ANSWER_BODY = operation("answer_body");
const CANCEL = operation("cancel");
const START = operation("start");
const TIMER = operation("timer");

/** @typedef {{kind: string} & Record<string, unknown>} HostRequest */
/** @typedef {{value: any, body: Uint8Array}} Answer */

/** @type {Map<number, () => void>} */
const callbacks = new Map();

/**
 * Runs the loop until `isDone`. Returns false if nothing is left that could make it so.
 * @param {() => boolean} isDone
 */
export function runUntil(isDone) {
  for (;;) {
    runJobs();
    if (isDone()) return true;
    const id = wait(0);
    if (id === 0) return false;
    const callback = callbacks.get(id);
    callbacks.delete(id);
    callback?.();
  }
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
 * Abandons a timer or request.
 * @param {number} id
 */
export function cancel(id) {
  if (callbacks.delete(id)) call(CANCEL, id);
}

/**
 * @param {HostRequest} request
 * @param {string | Uint8Array} [body]
 */
function start(request, body) {
  const json = stringify(request);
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
  return { value: answer.ok, body: receive(call(ANSWER_BODY)) };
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
 * As `startRequest`, but nothing else runs until the answer is there.
 * @param {HostRequest} request
 */
export function requestNow(request) {
  wait(start(request));
  return takeAnswer().value;
}
