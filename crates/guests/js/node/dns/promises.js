// The host resolves a name when a socket connects to it, under the grant for that name. So a look-up hands it back.

import { unsupported } from "../../core/errors.js";
import { isIP } from "../../sockets/addresses.js";
import { codedError } from "../../support/coded-error.js";
import { guarded } from "../../support/missing.js";

const RECORD_TYPES = ["", "4", "6", "Any", "Caa", "Cname", "Mx", "Naptr", "Ns", "Ptr", "Soa", "Srv", "Txt"];

/** @param {string} name @param {any} [options] Or the family. */
async function lookup(name, options) {
  if (typeof name !== "string") throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the host name must be a string");
  const wantsSix = [6, "IPv6"].includes(options?.family ?? options);
  const found = { address: name, family: isIP(name) || (wantsSix ? 6 : 4) };
  return options?.all ? [found] : found;
}

/** They fail as with a server that does not know the query, upon which clients go on to `lookup`. */
export const queries = Object.fromEntries(
  [...RECORD_TYPES.map((type) => `resolve${type}`), "reverse"].map((name) => [
    name,
    () => Promise.reject(Object.assign(unsupported(`node:dns.${name}`), { code: "ENOTIMP" })),
  ]),
);

export const codes = Object.fromEntries(
  "CANCELLED CONNREFUSED NODATA NOTFOUND NOTIMP REFUSED SERVFAIL TIMEOUT".split(" ").map((name) => [name, `E${name}`]),
);

/** @param {object} methods */
export function resolverWith(methods) {
  class Resolver {
    /** No query is ever in flight. */
    cancel() {}
  }
  Object.assign(Resolver.prototype, methods);
  return Resolver;
}

export default guarded("node:dns/promises", { ...codes, ...queries, lookup, Resolver: resolverWith(queries) });
