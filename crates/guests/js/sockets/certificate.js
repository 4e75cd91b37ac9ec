// Describes a server's certificate as Node does. The host has verified it, and so it is well-formed DER.

import { asBuffer } from "../support/buffer.js";
import { decodeUtf8, digest } from "../support/bytes.js";
import { elementsOf, inside, isRsaKey } from "../support/der.js";
import { URL } from "../web/url.js";
import { isIP } from "./addresses.js";

/** @typedef {import("../support/der.js").Element} Element */

const [VERSION, EXTENSIONS, DNS_NAME, IP_ADDRESS] = [0xa0, 0xa3, 0x82, 0x87];
/** Object identifiers are written as the hex of their DER. */
const ALTERNATIVE_NAMES = "551d11";
/** @type {Record<string, string>} */
const ATTRIBUTES = { 550403: "CN", 550406: "C", 550407: "L", 550408: "ST", "55040a": "O", "55040b": "OU" };
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** @param {Element} name */
function attributesOf(name) {
  /** @type {Record<string, string | string[]>} */
  const attributes = {};
  for (const [type, value] of inside(name).flatMap(inside).map(inside)) {
    const [key, text] = [ATTRIBUTES[type.content.toHex()], decodeUtf8(value.content)];
    if (key) attributes[key] = key in attributes ? [attributes[key], text].flat() : text;
  }
  return attributes;
}

/** As OpenSSL prints it. @param {Element} time */
function dateOf(time) {
  const digits = decodeUtf8(time.content).slice(0, -1);
  const full = digits.length > 12 ? digits : (digits < "50" ? "20" : "19") + digits;
  const [month, day, ...clock] = full.slice(4).match(/../g) ?? [];
  return `${MONTHS[Number(month) - 1]} ${String(Number(day)).padStart(2)} ${clock.join(":")} ${full.slice(0, 4)} GMT`;
}

/** @param {Uint8Array} bytes */
const hexOf = (bytes) => bytes.toHex().toUpperCase();

/** @param {Uint8Array} bytes */
function addressOf(bytes) {
  if (bytes.length === 4) return bytes.join(".");
  return (hexOf(bytes).match(/.{4}/g) ?? []).map((group) => group.replace(/^0+(?=.)/, "")).join(":");
}

/** @param {Element | undefined} extensions */
function alternativeNames(extensions) {
  const extension = inside(inside(extensions)[0]).find((one) => inside(one)[0].content.toHex() === ALTERNATIVE_NAMES);
  return inside(inside(inside(extension).at(-1))[0]).flatMap(({ tag, content }) => {
    if (tag === IP_ADDRESS) return [`IP Address:${addressOf(content)}`];
    // A name with a comma in it must not pass for two.
    return tag === DNS_NAME ? [`DNS:${decodeUtf8(content).replaceAll(",", "\\u002c")}`] : [];
  });
}

/** @param {Uint8Array} der */
export function describeCertificate(der) {
  const fields = inside(inside(elementsOf(der)[0])[0]).filter(({ tag }) => tag !== VERSION);
  const [serial, , issuer, validity, subject, key] = fields;
  const names = alternativeNames(fields.find(({ tag }) => tag === EXTENSIONS));
  const [from, to] = inside(validity).map(dateOf);
  const fingerprint = (/** @type {string} */ algorithm) => hexOf(digest(algorithm, der)).replace(/..(?!$)/g, "$&:");
  return {
    subject: attributesOf(subject),
    issuer: attributesOf(issuer),
    ...(names.length > 0 && { subjectaltname: names.join(", ") }),
    // Node gives the whole structure for RSA, and otherwise only the point.
    pubkey: asBuffer((isRsaKey(key) ? key.whole : inside(key)[1].content.subarray(1)).slice()),
    valid_from: from,
    valid_to: to,
    fingerprint: fingerprint("sha1"),
    fingerprint256: fingerprint("sha256"),
    fingerprint512: fingerprint("sha512"),
    serialNumber: hexOf(serial.content).replace(/^00(?=.)/, ""),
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
