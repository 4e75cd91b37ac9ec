// Keys as PEM and DER, under Node's names for their formats.

import { unsupported } from "../../core/errors.js";
import { asBuffer } from "../../support/buffer.js";
import { decodeUtf8 } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { toBytes } from "../../support/encodings.js";
import { encoded, isUnsupported, newSeed } from "../host.js";
import { readDer, writeDer } from "../key-pairs.js";
import { bytesOf, wrongValue } from "./arguments.js";

/** @typedef {import("../key-pairs.js").Jwk} Jwk */

/** The host's format for each label, in the order in which Node looks for them. @type {Record<string, string>} */
const PUBLIC_LABELS = { "PUBLIC KEY": "spki", "RSA PUBLIC KEY": "pkcs1_public", CERTIFICATE: "certificate" };
/** @type {Record<string, string>} */
const PRIVATE_LABELS = {
  "PRIVATE KEY": "pkcs8",
  "ENCRYPTED PRIVATE KEY": "pkcs8",
  "RSA PRIVATE KEY": "pkcs1_private",
  "EC PRIVATE KEY": "sec1",
};
const LABELS = { ...PUBLIC_LABELS, ...PRIVATE_LABELS };
/** The label for each `type` of Node. @type {Record<string, Record<string, string>>} */
const TYPES = {
  public: { spki: "PUBLIC KEY", pkcs1: "RSA PUBLIC KEY" },
  private: { pkcs8: "PRIVATE KEY", pkcs1: "RSA PRIVATE KEY", sec1: "EC PRIVATE KEY" },
};

/** @param {unknown} format */
export const wrongFormat = (format) =>
  String(format).startsWith("raw-") ? unsupported(`the key format ${format}`) : wrongValue("options.format", format);

/** @param {string} message */
const undecodable = (message) => codedError(Error, "ERR_OSSL_UNSUPPORTED", message);

/** @param {string} label @param {Uint8Array} der @param {Uint8Array | undefined} passphrase */
function read(label, der, passphrase) {
  try {
    return readDer(LABELS[label], der, passphrase);
  } catch (/** @type {any} */ error) {
    if (isUnsupported(error)) throw error;
    if (error.message.startsWith("bad decrypt")) throw codedError(Error, "ERR_OSSL_BAD_DECRYPT", error.message);
    if (error.message.endsWith("passphrase")) throw codedError(TypeError, "ERR_MISSING_PASSPHRASE", error.message);
    throw undecodable(error.message);
  }
}

/** @param {Uint8Array} pem @param {string} wanted @param {Uint8Array} [passphrase] */
export function readPem(pem, wanted, passphrase) {
  const text = decodeUtf8(pem);
  for (const label of Object.keys(wanted === "private" ? PRIVATE_LABELS : LABELS)) {
    const start = text.indexOf(`-----BEGIN ${label}-----`);
    const end = start < 0 ? -1 : text.indexOf(`-----END ${label}-----`, start);
    if (end < 0) continue;
    const body = text.slice(start + `-----BEGIN ${label}-----`.length, end);
    if (body.includes("Proc-Type:")) throw unsupported("an encrypted key that is not PKCS #8");
    if (body.includes("\\n")) throw undecodable("the key has the two characters \\n where its line breaks belong");
    return read(label, toBytes(body, "base64"), passphrase);
  }
  throw undecodable(`the data has no ${wanted} key in PEM`);
}

/** @param {Uint8Array} der @param {string} wanted @param {string} type @param {Uint8Array} [passphrase] */
export function readDerOfType(der, wanted, type, passphrase) {
  const halves = wanted === "private" ? [TYPES.private] : [TYPES.public, TYPES.private];
  const [label, other] = halves.filter((types) => Object.hasOwn(types, type)).map((types) => types[type]);
  if (label === undefined) throw wrongValue("options.type", type);
  try {
    return read(label, der, passphrase);
  } catch (error) {
    // PKCS #1 is the name of both halves.
    if (other === undefined || isUnsupported(error)) throw error;
    return read(other, der, passphrase);
  }
}

/** @param {any} options */
function encryptionOf({ cipher, passphrase }) {
  if (!cipher && passphrase === undefined) return undefined;
  if (typeof cipher !== "string") throw wrongValue("options.cipher", cipher);
  if (passphrase === undefined) throw wrongValue("options.passphrase", passphrase);
  const bits = /^aes(?:-(?=\d+-cbc$)|(?=\d+$))(128|192|256)(?:-cbc)?$/i.exec(cipher)?.[1];
  if (bits === undefined) throw unsupported(`encrypting a key with ${cipher}`);
  return { key_bits: Number(bits), passphrase: encoded(bytesOf("passphrase", passphrase)), seed: newSeed() };
}

/** @param {Jwk} key @param {string} half @param {any} options Those of `KeyObject.export`. */
export function write(key, half, options) {
  const { format, type } = options;
  const incompatible = (/** @type {string} */ message) =>
    codedError(Error, "ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS", `The selected key encoding ${message}.`);
  if (format === "jwk") {
    if (half === "private" && options.passphrase !== undefined) throw incompatible("jwk does not support encryption");
    return { ...key };
  }
  if (format !== "pem" && format !== "der") throw wrongFormat(format);
  if (!Object.hasOwn(TYPES[half], type)) throw wrongValue("options.type", type);
  if (type === "pkcs1" && key.kty !== "RSA") throw incompatible("pkcs1 can only be used for RSA keys");
  if (type === "sec1" && key.kty !== "EC") throw incompatible("sec1 can only be used for EC keys");
  const encryption = half === "private" ? encryptionOf(options) : undefined;
  const der = writeDer(LABELS[TYPES[half][type]], key, encryption);
  if (format === "der") return asBuffer(der);
  const label = `${encryption ? "ENCRYPTED " : ""}${TYPES[half][type]}`;
  return `-----BEGIN ${label}-----\n${der.toBase64().replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}
