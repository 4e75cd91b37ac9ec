// The phases of a step: prepare once, then run.

import "../globals.js";
import { bindArguments, readArguments } from "./arguments.js";
import "./commonjs.js";
import { ask, call, operation, parse, runJobs, stringify, warn } from "./abi.js";
import { report, stepError } from "./errors.js";
import { runUntil } from "./loop.js";
import { preparing, runBegins } from "./phase.js";
import { resultJson, settle } from "./result.js";

const AMBIENT_USES = operation("ambient_uses");
const DEFER_MODULES = operation("defer_modules");
const FAIL = operation("fail");
const INPUT = operation("input");
const SUCCEED = operation("succeed");
const PREPARE_PHASE = 1;
const RUN_PHASE = 2;
/** The function that the host adds to code that has no `main`. */
const SNIPPET = "__snippet__";

/** @typedef {import("./arguments.js").Signature} Signature */
/** @typedef {{module: string, function: string, signature: Signature, provided: string[], links_late: boolean}} Step */
/** @typedef {{state: "pending" | "fulfilled" | "rejected", value: any}} Watched */

/** @type {Step} */
let step;
/** The step's module, which is evaluated once the run begins. @type {Watched} */
let loading;
/** Kept, since freeing them would be wasted on a sandbox that is about to be dropped. @type {Record<string, any>} */
let named;
/** @type {Map<Promise<unknown>, unknown>} */
const unhandled = new Map();

/** @type {(promise: Promise<unknown>, reason: unknown, handled: number) => void} */
export const trackRejection = (promise, reason, handled) =>
  void (handled ? unhandled.delete(promise) : unhandled.set(promise, reason));

/** @param {number} phase */
export function enter(phase) {
  try {
    if (phase === RUN_PHASE) call(SUCCEED, 0, 0, run());
    else call(SUCCEED, 0, 0, (phase === PREPARE_PHASE ? prepare : preload)(parse(String(ask(INPUT)))));
  } catch (error) {
    for (const [promise, reason] of unhandled) if (reason === error) unhandled.delete(promise);
    call(FAIL, 0, 0, report(error, phase === PREPARE_PHASE && error instanceof SyntaxError ? "syntax" : undefined));
  }
  if (unhandled.size > 0) warnOfRejections();
}

function warnOfRejections() {
  for (const reason of new Set(unhandled.values())) {
    const { name, message } = parse(report(reason));
    warn(`a promise was rejected and never awaited: ${name}: ${message}`);
  }
}

/** @param {Promise<unknown>} promise */
function watch(promise) {
  /** @type {Watched} */
  const watched = { state: "pending", value: undefined };
  promise.then(
    (value) => ((watched.state = "fulfilled"), (watched.value = value)),
    (value) => ((watched.state = "rejected"), (watched.value = value)),
  );
  return watched;
}

/** @param {Watched} watched */
function outcomeOf(watched) {
  if (!runUntil(() => watched.state !== "pending")) {
    const message = "the step waits for a promise that nothing can settle: no timer or call is pending";
    throw stepError({ kind: "exception", name: "UnsettledPromise", message });
  }
  if (watched.state === "rejected") throw watched.value;
  return watched.value;
}

/** @param {string} name */
function load(name) {
  const watched = watch(import(`step:${name}`));
  runJobs();
  return watched;
}

/** @param {Step} manifest */
function prepare(manifest) {
  step = manifest;
  step.provided.forEach(load);
  if (!step.links_late) {
    call(DEFER_MODULES);
    loading = load(step.module);
    if (loading.state === "rejected") throw loading.value;
  }
  preparing.active = false;
  return "null";
}

/**
 * Loads `packages`, up to one that fails or does something that must happen in every run.
 * @param {string[]} packages
 */
function preload(packages) {
  const { random } = Math;
  let draws = 0;
  Math.random = () => (draws++, random());
  const uses = call(AMBIENT_USES);
  const rejected = packages.find(
    (name) => load(name).state !== "fulfilled" || draws > 0 || call(AMBIENT_USES) !== uses,
  );
  Math.random = random;
  return stringify({ rejected, unset_variables: [...preparing.unsetVariables] });
}

function run() {
  named = readArguments();
  if (step.function === SNIPPET) Object.assign(globalThis, { args: named }, named);
  runBegins.resolve();
  const exported = outcomeOf(step.links_late ? load(step.module) : loading);
  const entry = exported[step.function] ?? exported.default;
  if (typeof entry !== "function") {
    const message = `the export \`${step.function}\` is not a function`;
    throw stepError({ kind: "bad_args", name: "NoEntrypoint", message });
  }
  let value = entry(...bindArguments(step.signature, named, entry));
  if (typeof value === "object" && (typeof value?.then === "function" || value?.[Symbol.asyncIterator])) {
    value = outcomeOf(watch(settle(value)));
  }
  runJobs();
  return resultJson(value);
}
