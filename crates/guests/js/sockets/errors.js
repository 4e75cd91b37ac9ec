// The host's failures as Node words them. Each keeps the host's as its cause, and with that its kind and its fix.

/** @typedef {{host: string, port: number}} Peer */

/** Linux's numbers. @type {Record<string, number>} */
const NUMBERS = {
  EACCES: -13,
  ECONNREFUSED: -111,
  ECONNRESET: -104,
  EHOSTUNREACH: -113,
  EINVAL: -22,
  EIO: -5,
  EMFILE: -24,
  ENOTCONN: -107,
  ENOTFOUND: -3008,
  EPIPE: -32,
  EPROTO: -71,
  ETIMEDOUT: -110,
};

/** @type {[RegExp, string][]} */
const CERTIFICATE_CODES = [
  [/not valid for name|NotValidForName/, "ERR_TLS_CERT_ALTNAME_INVALID"],
  [/expired/i, "CERT_HAS_EXPIRED"],
  [/not valid yet|NotValidYet/, "CERT_NOT_YET_VALID"],
];

/** @param {string} name @param {string} syscall */
function codeOf(name, syscall) {
  if (name in NUMBERS) return name;
  if (name === "TlsError") return "EPROTO";
  // What is left is a refusal or a limit.
  return syscall === "connect" ? "EACCES" : "EIO";
}

/**
 * @param {Error} cause @param {string} syscall @param {Peer} peer
 * @param {string} [name] What the host would call that failure of a socket.
 */
export function socketError(cause, syscall, { host, port }, name = cause.name) {
  /** @param {string} message @param {object} fields */
  const error = (message, fields) => Object.assign(new Error(message, { cause }), fields);
  if (name === "CertificateError") {
    const known = CERTIFICATE_CODES.find(([pattern]) => pattern.test(cause.message));
    return error(cause.message, { code: known?.[1] ?? "UNABLE_TO_VERIFY_LEAF_SIGNATURE" });
  }
  const code = codeOf(name, syscall);
  const fields = { errno: NUMBERS[code], code, syscall };
  if (code === "ENOTFOUND") {
    return error(`getaddrinfo ${code}: ${cause.message}`, { ...fields, syscall: "getaddrinfo", hostname: host });
  }
  if (syscall !== "connect") return error(`${syscall} ${code}: ${cause.message}`, fields);
  return error(`connect ${code} ${host}:${port}: ${cause.message}`, { ...fields, address: host, port });
}
