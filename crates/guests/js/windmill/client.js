// `windmill-client`, answered by the host instead of a Windmill server.

import { environment } from "../core/environment.js";
import { unsupported } from "../core/errors.js";
import { startRequest } from "../core/loop.js";
import { guarded, missing } from "../support/missing.js";

/** @param {import("../core/loop.js").HostRequest} request */
const send = async (request) => (await startRequest(request).answer).value;

/** @param {string} path */
const variablePath = (path) => path.replace(/^(\$var:|var:\/\/)/, "");

/** @param {string} path */
const resourcePath = (path) => path.replace(/^(\$res:|res:\/\/)/, "");

/**
 * Without a path, this and `setResource` mean the script's state.
 * @param {string | null} [path]
 */
async function getResource(path, undefinedIfEmpty = false) {
  if (path === undefined || path === null) return (await send({ kind: "get_state" })) ?? undefined;
  try {
    return await send({ kind: "get_resource", path: resourcePath(path) });
  } catch (/** @type {any} */ error) {
    if (undefinedIfEmpty && error.name === "NotFound") return undefined;
    throw error;
  }
}

/** @param {unknown} value @param {string | null} [path] */
async function setResource(value = null, path) {
  const isState = path === undefined || path === null;
  await send(isState ? { kind: "set_state", value } : { kind: "set_resource", path: resourcePath(path), value });
}

/** @param {string} [path] */
const getState = (path) => getResource(path, true);

/** @param {string | null} [path] @param {string | null} [hash] @param {object | null} [args] */
async function runScript(path, hash, args) {
  if (Boolean(path) === Boolean(hash)) throw new TypeError("a script is named by either its path or its hash");
  return send({ kind: "run_script", path: path || undefined, hash: hash || undefined, args: args ?? {} });
}

/** @param {string} [approver] */
const getResumeUrls = (approver) => send({ kind: "get_resume_urls", approver });

const client = {
  getResource,
  setResource,
  getState,
  runScript,
  getResumeUrls,
  setState: setResource,
  getInternalState: getState,
  setInternalState: setResource,
  getResumeEndpoints: getResumeUrls,
  /** @param {string} path */
  getVariable: async (path) => send({ kind: "get_variable", path: variablePath(path) }),
  /** @param {string} path @param {string} value @param {boolean} [secret] */
  async setVariable(path, value, secret) {
    if (typeof value !== "string") throw new TypeError("the value of a variable must be a string");
    await send({ kind: "set_variable", path: variablePath(path), value, secret: Boolean(secret) });
  },
  /** @param {string} path @param {object | null} [args] */
  runScriptByPath: (path, args) => runScript(path, null, args),
  /** @param {string} hash @param {object | null} [args] */
  runScriptByHash: (hash, args) => runScript(null, hash, args),
  getWorkspace: () => environment.WM_WORKSPACE ?? "no_workspace",
  /** @param {string} name */
  getEnv: (name) => environment[name],
  /** @param {string} [_token] @param {string} [baseUrl] */
  setClient(_token, baseUrl) {
    const isOwn = !baseUrl || baseUrl === environment.WM_BASE_URL || baseUrl === environment.BASE_INTERNAL_URL;
    if (!isOwn) throw unsupported("windmill-client.setClient for another server");
  },
  /** @param {string} base64 */
  base64ToUint8Array: (base64) => Uint8Array.fromBase64(base64),
  /** @param {Uint8Array} bytes */
  uint8ArrayToBase64: (bytes) => bytes.toBase64(),
};

export default guarded("windmill-client", client, (what) =>
  what.endsWith("Service") ? guarded(what, {}) : missing(what),
);
