import { checkServerIdentity } from "../sockets/certificate.js";
import { SecureContext } from "../sockets/tls-options.js";
import { connect, TLSSocket } from "../sockets/tls-socket.js";
import { guarded } from "../support/missing.js";

export default guarded("node:tls", {
  checkServerIdentity,
  connect,
  SecureContext,
  TLSSocket,
  DEFAULT_MAX_VERSION: "TLSv1.3",
  DEFAULT_MIN_VERSION: "TLSv1.2",
  /** @param {object} [options] */
  createSecureContext: (options) => new SecureContext(options),
});
