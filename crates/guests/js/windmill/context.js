// What a step can learn and tell about its own run.

import { log, warn } from "../core/abi.js";
import { environment } from "../core/environment.js";
import { stepError, unsupported } from "../core/errors.js";
import { send } from "./calls.js";

/** The job and the percentage that were sent last. */
let sentProgress = "";

export const getWorkspace = () => environment.WM_WORKSPACE ?? "no_workspace";

/** @param {string} [_token] @param {string} [baseUrl] */
export function setClient(_token, baseUrl) {
  const isOwn = !baseUrl || baseUrl === environment.WM_BASE_URL || baseUrl === environment.BASE_INTERNAL_URL;
  if (!isOwn) throw unsupported("windmill-client.setClient for another server");
}

/** There are no accounts, so there is only the user that the environment names. @param {string} username */
export async function usernameToEmail(username) {
  if (username === environment.WM_USERNAME) return environment.WM_EMAIL;
  const message = `stepbox knows no user ${username}; a test can answer with the stub wmill.usernameToEmail`;
  throw stepError({ kind: "unsupported", name: "Unsupported", message });
}

/** @param {string} [jobId] */
export const getRootJobId = (jobId) => send({ kind: "job", action: "root", name: jobId });

/**
 * A loop may report on each of its items, so only a change is worth one of the step's calls.
 * @param {number} value
 * @param {string} [jobId]
 */
export async function setProgress(value, jobId) {
  const percent = Math.floor(Math.min(Math.max(value, 0), 100));
  if (Number.isNaN(percent)) throw new TypeError("progress is a number from 0 to 100");
  const progress = `${jobId ?? environment.WM_JOB_ID} ${percent}`;
  if (progress === sentProgress) return;
  sentProgress = progress;
  await send({ kind: "progress", name: jobId, percent });
}

/** @param {string} [jobId] */
export const getProgress = (jobId) => send({ kind: "progress", name: jobId });

/** @param {string} [approver] @param {boolean} [flowLevel] */
export async function getResumeUrls(approver, flowLevel) {
  if (flowLevel) warn("getResumeUrls ignores flowLevel, so its links answer only the approval after this step");
  return send({ kind: "get_resume_urls", approver });
}

/** @param {string} text */
export const appendToResultStream = (text) => void log(`WM_STREAM: ${text.replaceAll("\n", "\\n")}\n`);

/** @param {AsyncIterable<string>} stream */
export async function streamResult(stream) {
  for await (const text of stream) appendToResultStream(text);
}
