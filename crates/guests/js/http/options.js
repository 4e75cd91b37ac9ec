// Turns the arguments of `http.request` into one request for the host.

import { unsupported } from "../core/errors.js";
import { reviewed } from "../sockets/tls-options.js";
import { codedError } from "../support/coded-error.js";
import { refuseOptions } from "../support/missing.js";
import { warnOnce } from "../support/warn-once.js";
import { URL } from "../web/url.js";
import { makesConnections } from "./agent.js";
import { validateHeaderName } from "./headers.js";

/** @param {any} url */
function optionsOf({ protocol, hostname, port, pathname, search, username, password }) {
  const auth = username || password ? `${decodeURIComponent(username)}:${decodeURIComponent(password)}` : undefined;
  return { protocol, hostname, port, path: pathname + search, auth };
}

/** @param {any[]} values A URL, options and a callback, each of which may be left out. */
export function requestArguments(values) {
  const rest = [...values];
  const url = typeof rest[0] === "string" || rest[0] instanceof URL ? optionsOf(new URL(rest.shift())) : undefined;
  const callback = rest.find((value) => typeof value === "function");
  return { options: { ...url, ...(rest[0] === callback ? undefined : rest[0]) }, callback };
}

/**
 * Where the request goes. What the host could only ignore is refused or warned of.
 * @param {any} options
 * @param {any} defaultAgent
 */
export function targetOf(options, defaultAgent) {
  const agent = options.agent || defaultAgent;
  const protocol = options.protocol || defaultAgent.protocol;
  if (protocol !== defaultAgent.protocol) {
    const message = `Protocol "${protocol}" not supported. Expected "${defaultAgent.protocol}"`;
    throw codedError(TypeError, "ERR_INVALID_PROTOCOL", message);
  }
  const all = { ...options, ...agent.options };
  refuseOptions("an HTTP request", all, ["createConnection", "localAddress", "lookup", "proxyEnv", "socketPath"]);
  if (makesConnections(agent)) {
    warnOnce("the step's HTTP agent is not used: the host makes every connection itself, and never through a proxy");
  }
  if (protocol === "https:") {
    if (reviewed(all).checkServerIdentity) warnOnce("`checkServerIdentity` is not called: the host checks the name");
  }

  const method = options.method || "GET";
  validateHeaderName(method, "Method");
  const path = String(options.path || "/");
  if (/[^!-\xff]/.test(path)) {
    throw codedError(TypeError, "ERR_UNESCAPED_CHARACTERS", "Request path contains unescaped characters");
  }
  if (!path.startsWith("/")) throw unsupported("a request for a proxy, or with another path that lacks its first `/`,");
  const host = String(options.hostname || options.host || "localhost").replace(/^\[(.*)\]$/, "$1");
  const port = Number(options.port || options.defaultPort || defaultAgent.defaultPort);
  /** @type {any} */
  const origin = new URL(`${protocol}//${host.includes(":") ? `[${host}]` : host}:${port}`);
  if (origin.href !== `${origin.origin}/`) throw codedError(TypeError, "ERR_INVALID_URL", `"${host}" is not a host`);
  return { agent, method: method.toUpperCase(), protocol, host, port, path, origin };
}
