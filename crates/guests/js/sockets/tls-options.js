// What becomes of a step's TLS options, given that the host makes and verifies every connection.

import { environment } from "../core/environment.js";
import { unsupported } from "../core/errors.js";
import { decodeUtf8, viewOf } from "../support/bytes.js";
import { refuseOptions } from "../support/missing.js";
import { warnOnce } from "../support/warn-once.js";

const ADVICE = "to trust a private certificate authority, pass --ca-file";

/** It only keeps its options until a connection is made with it. */
export class SecureContext {
  /** @param {object} [options] */
  constructor(options) {
    Object.defineProperty(this, "options", { value: { ...options } });
  }
}

/** The options with those of their context, so that no setting is dropped in silence. @param {any} given */
export function reviewed(given) {
  const ofContext = Object.entries(given.secureContext?.options ?? {}).filter(([, value]) => value !== undefined);
  const options = { ...given, ...Object.fromEntries(ofContext) };
  if (options.cert || options.key || options.pfx) throw unsupported("a TLS client certificate");
  if (options.isServer) throw unsupported("the server's side of TLS");
  refuseOptions("TLS", options, ["crl", "pskCallback"]);
  if (!(options.rejectUnauthorized ?? environment.NODE_TLS_REJECT_UNAUTHORIZED !== "0")) {
    warnOnce(`the step turned TLS verification off, but certificates are always verified; ${ADVICE}`);
  } else if (options.ca) {
    warnOnce(`the step's own certificate authorities are not used; ${ADVICE}`);
  }
  for (const name of ["ciphers", "ecdhCurve", "maxVersion", "secureOptions", "secureProtocol", "sigalgs"]) {
    if (options[name]) warnOnce(`the TLS option \`${name}\` has no effect: the host chooses among TLS 1.2 and 1.3`);
  }
  return options;
}

/** @param {unknown} protocols A list of names, or bytes in which each has its length before it. */
export function alpnNames(protocols) {
  if (!protocols) return [];
  if (Array.isArray(protocols)) return protocols.map(String);
  const names = [];
  for (let rest = viewOf(protocols); rest.length > 0; rest = rest.subarray(1 + rest[0])) {
    names.push(decodeUtf8(rest.subarray(1, 1 + rest[0])));
  }
  return names;
}
