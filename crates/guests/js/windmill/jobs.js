// Runs other scripts and flows. `verbose` and `tag` concern a queue of workers, and there is none.

import { warn } from "../core/abi.js";
import { stepError, unsupported } from "../core/errors.js";
import { send } from "./calls.js";

/** @typedef {object | null | undefined} Arguments */
/** @typedef {string | null | undefined} Name */
/** @typedef {number | null | undefined} Delay */

/** @param {Name} path @param {Name} hash @param {Arguments} args */
function scriptRequest(path, hash, args) {
  if (Boolean(path) === Boolean(hash)) throw new TypeError("a script is named by either its path or its hash");
  return { kind: "run_script", path: path || undefined, hash: hash || undefined, args: args ?? {} };
}

/** @param {import("../core/loop.js").HostRequest} request @param {Delay} scheduledInSeconds */
function startJob(request, scheduledInSeconds) {
  if (scheduledInSeconds) throw unsupported("a job that is scheduled for later (scheduledInSeconds)");
  return send({ ...request, as_job: true });
}

/** @param {Name} path @param {Name} hash @param {Arguments} args */
export const runScript = async (path, hash, args) => send(scriptRequest(path, hash, args));

/** @param {string} path @param {Arguments} args */
export const runScriptByPath = (path, args) => runScript(path, null, args);

/** @param {string} hash @param {Arguments} args */
export const runScriptByHash = (hash, args) => runScript(null, hash, args);

/** @param {Name} path @param {Name} hash @param {Arguments} args @param {Delay} delay */
export const runScriptAsync = async (path, hash, args, delay) => startJob(scriptRequest(path, hash, args), delay);

/** @param {string} path @param {Arguments} args @param {Delay} delay */
export const runScriptByPathAsync = (path, args, delay) => runScriptAsync(path, null, args, delay);

/** @param {string} hash @param {Arguments} args @param {Delay} delay */
export const runScriptByHashAsync = (hash, args, delay) => runScriptAsync(null, hash, args, delay);

/** @param {string} path @param {Arguments} args */
export const runFlow = async (path, args) => send({ kind: "run_flow", path, args: args ?? {} });

/** @param {string} path @param {Arguments} args @param {Delay} delay */
export const runFlowAsync = async (path, args, delay, doNotTrackInParent = true) =>
  startJob({ kind: "run_flow", path, args: args ?? {}, detached: Boolean(doNotTrackInParent) }, delay);

/** @param {string} action @param {string} jobId */
const jobRequest = (action, jobId) => ({ kind: "job", action, name: String(jobId) });

/** @param {string} jobId */
export const waitJob = (jobId) => send(jobRequest("wait", jobId));

/** @param {string} jobId */
export const getJob = (jobId) => send(jobRequest("get", jobId));

/** The result of a job that failed is `{error}`. @param {string} jobId */
export async function getResultMaybe(jobId) {
  const { type, running, success = false, result = null } = await getJob(jobId);
  const completed = type === "CompletedJob";
  return { completed, success, started: completed || running, result };
}

/** @param {string} jobId */
export async function getResult(jobId) {
  const { completed, result } = await getResultMaybe(jobId);
  if (completed) return result;
  const message = `the job ${jobId} has not ended; wait for it with waitJob`;
  throw stepError({ kind: "exception", name: "NotFound", message });
}

/** @param {string} jobId @param {string} [reason] */
export const cancelJob = (jobId, reason) => send({ ...jobRequest("cancel", jobId), reason });

/**
 * Windmill would run the function, which may follow a path, as a job of its own.
 * @param {...any} values
 */
export function task(...values) {
  const run = values.find((value) => typeof value === "function");
  if (run === undefined) throw new TypeError("task takes a function");
  return async (/** @type {unknown[]} */ ...given) => {
    warn(`the task ${run.name || "function"} ran inside this step, without a job, retries or other options of its own`);
    return run(...given);
  };
}
