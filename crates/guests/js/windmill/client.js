// `windmill-client`, answered by the host instead of a Windmill server.
// `stepbox validate` reads the keys of `client`, and warns of any other name that a step uses.

import { stringify } from "../core/abi.js";
import { environment } from "../core/environment.js";
import { encodeUtf8 } from "../support/bytes.js";
import { guarded } from "../support/missing.js";
import { Blob } from "../web/blob.js";
import { lacking, stubbable } from "./calls.js";
import * as context from "./context.js";
import * as jobs from "./jobs.js";
import * as s3 from "./s3.js";
import * as values from "./values.js";

/** Text is the content of an object, and any other stub stands for its own JSON. @param {unknown} stub */
const contentOf = (stub) => encodeUtf8(typeof stub === "string" ? stub : stringify(stub));

/** @param {string} name @param {import("./calls.js").ClientFunction} run @param {...string} listed */
const served = (name, run, ...listed) => stubbable(name, run, { listed });

/** @param {string} name @param {Record<string, (request: any) => unknown>} methods */
function service(name, methods) {
  const wrap = (/** @type {string} */ method) => [method, served(`${name}.${method}`, methods[method], "request")];
  return guarded(name, Object.fromEntries(Object.keys(methods).map(wrap)), lacking);
}

const client = {
  getVariable: served("getVariable", values.getVariable, "path"),
  setVariable: served("setVariable", values.setVariable, "path"),
  getResource: served("getResource", values.getResource, "path"),
  setResource: served("setResource", values.setResource, "", "path"),
  getState: served("getState", values.getState, "path"),
  setState: served("setState", values.setResource, "", "path"),
  getInternalState: served("getInternalState", values.getState),
  setInternalState: served("setInternalState", values.setResource),
  getFlowUserState: served("getFlowUserState", values.getFlowUserState, "key"),
  setFlowUserState: served("setFlowUserState", values.setFlowUserState, "key"),
  resolveDefaultResource: served("resolveDefaultResource", values.resolveDefaultResource),
  databaseUrlFromResource: served("databaseUrlFromResource", values.databaseUrlFromResource, "path"),

  runScript: served("runScript", jobs.runScript, "path", "hash_", "args"),
  runScriptByPath: served("runScriptByPath", jobs.runScriptByPath, "path", "args"),
  runScriptByHash: served("runScriptByHash", jobs.runScriptByHash, "hash_", "args"),
  runScriptAsync: served("runScriptAsync", jobs.runScriptAsync, "path", "hash_", "args"),
  runScriptByPathAsync: served("runScriptByPathAsync", jobs.runScriptByPathAsync, "path", "args"),
  runScriptByHashAsync: served("runScriptByHashAsync", jobs.runScriptByHashAsync, "hash_", "args"),
  runFlow: served("runFlow", jobs.runFlow, "path", "args"),
  runFlowAsync: served("runFlowAsync", jobs.runFlowAsync, "path", "args"),
  waitJob: served("waitJob", jobs.waitJob, "job_id"),
  getResult: served("getResult", jobs.getResult, "job_id"),
  getResultMaybe: served("getResultMaybe", jobs.getResultMaybe, "job_id"),
  cancelJob: served("cancelJob", jobs.cancelJob, "job_id", "reason"),
  task: jobs.task,

  loadS3File: stubbable("loadS3File", s3.loadS3File, { listed: ["s3object"], fromJson: contentOf }),
  loadS3FileStream: stubbable("loadS3FileStream", s3.loadS3FileStream, {
    listed: ["s3object"],
    fromJson: (stub) => new Blob([contentOf(stub)]),
  }),
  writeS3File: served("writeS3File", s3.writeS3File, "s3object"),
  deleteS3File: served("deleteS3File", s3.deleteS3File, "s3object"),
  denoS3LightClientSettings: served("denoS3LightClientSettings", s3.denoS3LightClientSettings, "s3_resource_path"),
  parseS3Object: s3.parseS3Object,

  getWorkspace: stubbable("getWorkspace", context.getWorkspace, { listed: [], isSynchronous: true }),
  getRootJobId: served("getRootJobId", context.getRootJobId, "job_id"),
  getProgress: served("getProgress", context.getProgress, "job_id"),
  setProgress: served("setProgress", context.setProgress, "percent", "job_id"),
  getResumeUrls: served("getResumeUrls", context.getResumeUrls, "approver"),
  getResumeEndpoints: served("getResumeEndpoints", context.getResumeUrls, "approver"),
  usernameToEmail: served("usernameToEmail", context.usernameToEmail, "username"),
  appendToResultStream: stubbable("appendToResultStream", context.appendToResultStream, {
    listed: ["text"],
    isSynchronous: true,
  }),
  streamResult: served("streamResult", context.streamResult),
  setClient: stubbable("setClient", context.setClient, { listed: ["", "baseUrl"], isSynchronous: true }),
  SHARED_FOLDER: "/tmp/shared",
  /** @param {string} name */
  getEnv: (name) => environment[name],
  /** @param {string} base64 */
  base64ToUint8Array: (base64) => Uint8Array.fromBase64(base64),
  /** @param {Uint8Array | ArrayBuffer} bytes */
  uint8ArrayToBase64: (bytes) => new Uint8Array(bytes).toBase64(),

  JobService: service("JobService", {
    getJob: ({ id }) => jobs.getJob(id),
    getCompletedJobResult: ({ id }) => jobs.getResult(id),
    getCompletedJobResultMaybe: ({ id }) => jobs.getResultMaybe(id),
    getRootJobId: ({ id }) => context.getRootJobId(id),
    cancelQueuedJob: ({ id, requestBody }) => jobs.cancelJob(id, requestBody?.reason),
  }),
};

export default guarded("windmill-client", client, (what) => {
  const name = what.slice(what.indexOf(".") + 1);
  return name.endsWith("Service") ? service(name, {}) : lacking(name);
});
