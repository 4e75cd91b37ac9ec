import { isIP, isIPv4, isIPv6 } from "../sockets/addresses.js";
import { connectArguments } from "../sockets/options.js";
import { Socket } from "../sockets/socket.js";
import { guarded } from "../support/missing.js";

/** @param {any[]} values */
function connect(...values) {
  const { options, listener } = connectArguments(values);
  const socket = new Socket(options);
  if (options.timeout) socket.setTimeout(options.timeout);
  return socket.connect(options, listener);
}

// Older code calls it without `new`.
const CallableSocket = new Proxy(Socket, { apply: (_, __, [options]) => new Socket(options) });

export default guarded("node:net", {
  connect,
  createConnection: connect,
  isIP,
  isIPv4,
  isIPv6,
  Socket: CallableSocket,
});
