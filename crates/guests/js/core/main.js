// The phases of a step: prepare once, then run.

import "../globals.js";
import { bindArguments, plainSample, readArguments } from "./arguments.js";
import "./commonjs.js";
import { ask, call, onlyDeclares, operation, parse, plan, runJobs, stringify } from "./abi.js";
import { ownFrames, report, stepError } from "./errors.js";
import { end, finishRequests, lifecycle, watchRaces } from "./lifecycle.js";
import { describeWork, hasRequests, runTicksAndJobs, ticks } from "./loop.js";
import { preparing, runBegins } from "./phase.js";
import { load, outcomeOf, unhandled, warnOfRejections, watch } from "./promises.js";
import { lastValueJson, resultJson, settle } from "./result.js";
import { compileScript, prepareSession, runSnippet, runTurn } from "./snippet.js";

export { trackRejection } from "./promises.js";

const AMBIENT_USES = operation("ambient_uses");
const DEFER_MODULES = operation("defer_modules");
const FAIL = operation("fail");
const INPUT = operation("input");
const SUCCEED = operation("succeed");
const HALTED_PHASE = -1;
const RETURNED_PHASE = -2;
const THREW_PHASE = -3;
const PREPARE_PHASE = 1;
const RUN_PHASE = 2;
const LOCATE_PHASE = 4;
/** The function of a snippet that was stored in format 1. */
const FORMAT_1_SNIPPET = "__snippet__";

/**
 * @typedef {object} Step
 * @property {string} module
 * @property {string} function
 * @property {import("./arguments.js").Signature} signature
 * @property {string[]} provided
 * @property {boolean} is_snippet
 * @property {boolean} is_session
 * @property {import("./snippet.js").Snippet | null} snippet Null if it is only a module with a function to call.
 */

/** @type {Step} */
let step;
/** The step's module, which is evaluated once the run begins. @type {import("./promises.js").Watched} */
let loading;
/** @type {Function | undefined} */
let script;
/** Kept, since freeing them would be wasted on a sandbox that is about to be dropped. @type {Record<string, any>} */
let named;
let hasCalledMain = false;

/**
 * @param {number} phase
 * @param {unknown} [value] What the function of a planned run has returned or thrown.
 */
export function enter(phase, value) {
  try {
    if (phase !== RUN_PHASE) call(SUCCEED, 0, 0, otherPhase(phase, value));
    else call(SUCCEED, 0, 0, step.is_snippet ? runAsSnippet() : resultJson(run(), false));
  } catch (error) {
    for (const [promise, reason] of unhandled) if (reason === error) unhandled.delete(promise);
    call(FAIL, 0, 0, report(error, phase === PREPARE_PHASE && error instanceof SyntaxError ? "syntax" : undefined));
  }
  if (lifecycle.flushSockets && phase !== LOCATE_PHASE) lifecycle.flushSockets();
  if (unhandled.size > 0) warnOfRejections();
}

/**
 * @param {number} phase
 * @param {unknown} value
 */
function otherPhase(phase, value) {
  if (phase === RETURNED_PHASE) return resultJson(awaited(value), false);
  if (phase === THREW_PHASE) throw value;
  if (phase === LOCATE_PHASE) return position();
  if (phase !== HALTED_PHASE) return (phase === PREPARE_PHASE ? prepare : preload)(parse(String(ask(INPUT))));
  end();
  return "null";
}

/** Where the snippet was when it was stopped. */
function position() {
  const frames = ownFrames(new Error().stack);
  if (frames || !lifecycle.isFinishing) return frames;
  return `    at the end of the code, which waits for its pending work (${describeWork()}); clear that, or call process.exit(0)`;
}

/** @param {Step} manifest */
function prepare(manifest) {
  step = manifest;
  lifecycle.isSnippet = step.is_snippet;
  if (step.is_snippet) watchRaces();
  step.provided.forEach(load);
  if (step.is_session) {
    prepareSession();
  } else {
    call(DEFER_MODULES);
    loading = load(step.module);
    if (loading.state === "rejected") throw loading.value;
    if (!step.is_snippet && step.snippet === null && step.function !== FORMAT_1_SNIPPET && onlyDeclares()) planRun();
  }
  if (step.snippet?.script && !step.is_session) script = compileScript(step.snippet.script, step.module);
  preparing.active = false;
  return "null";
}

/** Evaluates the step's modules now, since no run could tell, and leaves a plain call to the glue. */
function planRun() {
  runBegins.resolve();
  runJobs();
  const entry = loading.state === "fulfilled" ? entryOf(loading.value) : undefined;
  const sample = plainSample(step.signature);
  if (typeof entry === "function" && sample !== undefined) plan(entry, sample, ticks);
}

/** @param {Record<string, any>} exported */
const entryOf = (exported) => exported[step.function] ?? exported.default;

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

function runAsSnippet() {
  const value = step.is_session ? runTurn(readArguments(true)) : run();
  if (hasRequests()) finishRequests();
  const json = hasCalledMain ? resultJson(value, true) : lastValueJson(value);
  end();
  return json;
}

function run() {
  named = readArguments(step.is_snippet);
  if (step.function === FORMAT_1_SNIPPET) Object.assign(globalThis, { args: named }, named);
  runBegins.resolve();
  const exported = outcomeOf(loading);
  let entry = entryOf(exported);
  if (step.snippet !== null) {
    const { value, main } = runSnippet(step.snippet, step.module, exported, script, named);
    if (main === undefined) return value;
    entry = main;
  }
  if (typeof entry !== "function") {
    const message = `the export \`${step.function}\` is not a function`;
    throw stepError({ kind: "bad_args", name: "NoEntrypoint", message });
  }
  hasCalledMain = true;
  return awaited(entry(...bindArguments(step.signature, named, entry)));
}

/** @param {any} value What the step's function has returned. */
function awaited(value) {
  if (typeof value === "object" && (typeof value?.then === "function" || value?.[Symbol.asyncIterator])) {
    value = outcomeOf(watch(settle(value)));
  }
  if (ticks.length > 0) runTicksAndJobs();
  runJobs();
  return value;
}
