// Describes a server's certificate as Node does.

import { digest } from "../crypto/hashing.js";
import { computeJson, decoded } from "../crypto/host.js";
import { asBuffer } from "../support/buffer.js";
import { URL } from "../web/url.js";
import { isIP } from "./addresses.js";

/** @type {Record<string, string>} */
const ATTRIBUTES = {
  "2.5.4.3": "CN",
  "2.5.4.6": "C",
  "2.5.4.7": "L",
  "2.5.4.8": "ST",
  "2.5.4.10": "O",
  "2.5.4.11": "OU",
};

/** @param {[identifier: string, value: string][]} name */
function attributesOf(name) {
  /** @type {Record<string, string | string[]>} */
  const attributes = {};
  for (const [identifier, text] of name) {
    const key = ATTRIBUTES[identifier];
    if (key) attributes[key] = key in attributes ? [attributes[key], text].flat() : text;
  }
  return attributes;
}

/** As OpenSSL prints it. @param {number} seconds */
function dateOf(seconds) {
  const [, day, month, year, clock] = new Date(seconds * 1000).toUTCString().split(" ");
  return `${month} ${day.replace(/^0/, " ")} ${clock} ${year} GMT`;
}

/** @param {Uint8Array} bytes */
const hexOf = (bytes) => bytes.toHex().toUpperCase();

/** @param {Uint8Array} der */
export function describeCertificate(der) {
  const fields = computeJson("certificate", {}, der);
  const [from, to] = fields.validity.map(dateOf);
  const fingerprint = (/** @type {string} */ hash) => hexOf(digest(hash, der)).replace(/..(?!$)/g, "$&:");
  return {
    subject: attributesOf(fields.subject),
    issuer: attributesOf(fields.issuer),
    ...(fields.alternative_names.length > 0 && { subjectaltname: fields.alternative_names.join(", ") }),
    pubkey: asBuffer(decoded(fields.public_key)),
    valid_from: from,
    valid_to: to,
    fingerprint: fingerprint("sha1"),
    fingerprint256: fingerprint("sha256"),
    fingerprint512: fingerprint("sha512"),
    serialNumber: hexOf(decoded(fields.serial_number)).replace(/^00(?=.)/, ""),
    raw: asBuffer(der.slice()),
  };
}

/** @param {string} address */
const canonical = (address) => (isIP(address) === 6 ? String(new URL(`http://[${address}]`)) : address);

/**
 * Gives an error unless the certificate is for `host`. As the host does, it goes by the alternative names alone.
 * @param {string} host @param {{subjectaltname?: string}} certificate
 */
export function checkServerIdentity(host, certificate) {
  const name = `${host}`.toLowerCase().replace(/\.$/, "");
  const covers = (/** @type {string} */ entry) =>
    isIP(name)
      ? entry.startsWith("ip address:") && canonical(entry.slice("ip address:".length)) === canonical(name)
      : [`dns:${name}`, `dns:${name.replace(/^[^.]+(?=\..+\.)/, "*")}`].includes(entry);
  if (certificate.subjectaltname?.toLowerCase().split(", ").some(covers)) return undefined;
  const reason = `Host: ${host}. is not in the cert's altnames: ${certificate.subjectaltname}`;
  const error = new Error(`Hostname/IP does not match certificate's altnames: ${reason}`);
  return Object.assign(error, { code: "ERR_TLS_CERT_ALTNAME_INVALID", reason, host, cert: certificate });
}
