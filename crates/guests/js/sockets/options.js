// The arguments of `connect`.

import { unsupported } from "../core/errors.js";
import { codedError } from "../support/coded-error.js";
import { refuseOptions } from "../support/missing.js";

/**
 * @param {any[]} values Options, or a port and a host, or a path. Then more options and a listener, each optional.
 * @returns {{options: any, listener: Function | undefined}}
 */
export function connectArguments(values) {
  const [first, second] = values;
  const isPath = typeof first === "string" && Number.isNaN(Number(first));
  const target = isPath ? { path: first } : typeof first === "object" ? {} : { port: first };
  const host = typeof second === "string" ? { host: second } : {};
  return {
    options: Object.assign(target, host, ...values.filter((value) => typeof value === "object")),
    listener: values.find((value) => typeof value === "function"),
  };
}

/** @param {any} options @returns {import("./errors.js").Peer} */
export function peerOf(options) {
  if (options.path) throw unsupported("a Unix socket");
  refuseOptions("a socket", options, ["localAddress", "localPort", "lookup", "blockList", "fd"]);
  const { port } = options;
  const host = options.host || "localhost";
  if (port === undefined) {
    throw codedError(TypeError, "ERR_MISSING_ARGS", 'The "options" or "port" or "path" argument must be specified');
  }
  if (typeof host !== "string" || !["number", "string"].includes(typeof port)) {
    throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the host must be a string, and the port a number or a string");
  }
  const number = `${port}`.trim() === "" ? NaN : Number(port);
  if (!Number.isInteger(number) || number < 0 || number > 65535) {
    throw codedError(RangeError, "ERR_SOCKET_BAD_PORT", `Port should be >= 0 and < 65536. Received ${port}.`);
  }
  return { host, port: number };
}
