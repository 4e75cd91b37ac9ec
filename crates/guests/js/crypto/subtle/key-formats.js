// Imports and exports keys.

import { viewOf } from "../../support/bytes.js";
import { toBytes } from "../../support/encodings.js";
import { encoded } from "../host.js";
import { pointOf, readDer, readJwk, readRaw, writeDer } from "../key-pairs.js";
import { ALGORITHMS, requireCurve, requireUsages } from "./algorithms.js";
import { newKey } from "./crypto-key.js";
import { failingAs, notSupported } from "./errors.js";
import { AES_BITS, describe, truncated } from "./new-keys.js";

/** @typedef {import("./crypto-key.js").Slots} Slots */

/** The formats for each type of JSON Web Key. @type {Record<string, string[]>} */
const FORMATS = {
  oct: ["raw", "jwk"],
  RSA: ["spki", "pkcs8", "jwk"],
  EC: ["raw", "spki", "pkcs8", "jwk"],
  OKP: ["raw", "spki", "pkcs8", "jwk"],
};

/** @param {unknown} given */
export function formatOf(given) {
  const format = `${given}`;
  if (FORMATS.EC.includes(format)) return format;
  if (/^raw-(secret|public|private|seed)$/.test(format)) throw notSupported(`the key format ${format}`);
  throw new TypeError(`"${format}" is not a key format`);
}

/** @param {string} format @param {string} name */
function requireFormat(format, name) {
  const { kty } = ALGORITHMS[name];
  if (!(kty ? FORMATS[kty] : ["raw"]).includes(format)) throw notSupported(`the format ${format} for ${name} keys`);
}

/** The values that `alg` may have, of which the first is exported. @param {any} algorithm @returns {string[]} */
function jwkAlgorithms({ name, hash, length, namedCurve }) {
  const bits = hash?.name.slice("SHA-".length);
  if (name.startsWith("AES")) return [`A${length}${name.slice("AES-".length)}`];
  if (name === "RSA-OAEP") return [bits === "1" ? name : `${name}-${bits}`];
  if (name === "Ed25519") return [name, "EdDSA"];
  if (name === "ECDSA") return [namedCurve === "P-521" ? "ES512" : namedCurve.replace("P-", "ES")];
  return hash ? [`${name === "HMAC" ? "HS" : name === "RSA-PSS" ? "PS" : "RS"}${bits}`] : [];
}

/** Whether a JSON Web Key allows what it is imported for. @param {any} jwk @param {Slots} slots */
function checkIntent({ alg, ext, key_ops: operations, use }, { algorithm, extractable, usages }) {
  const signs = "sign" in ALGORITHMS[algorithm.name].operations;
  if (use !== undefined && usages.length > 0 && use !== (signs ? "sig" : "enc")) throw new Error('Invalid JWK "use"');
  if (operations !== undefined) {
    const listed = new Set(operations);
    if (listed.size !== operations.length) throw new Error('Duplicate key operation in JWK "key_ops"');
    if (!usages.every((usage) => listed.has(usage))) throw new Error("Key operations and usage mismatch");
  }
  if (ext !== undefined && !ext && extractable) throw new Error('JWK "ext" and extractable mismatch');
  const algorithms = jwkAlgorithms(algorithm);
  if (alg !== undefined && algorithms.length > 0 && !algorithms.includes(alg)) {
    throw new Error(`JWK "alg" is ${alg}, not ${algorithms[0]}`);
  }
}

/** @param {string} format @param {any} data @param {any} parameters */
function readSecret(format, data, { name, length }) {
  if (format === "jwk" && (data.kty !== "oct" || typeof data.k !== "string")) {
    throw new Error('a secret JWK needs the "kty" oct, and "k"');
  }
  const secret = format === "jwk" ? toBytes(data.k, "base64url") : data;
  const bits = 8 * secret.length;
  if (name.startsWith("AES") && !AES_BITS.includes(bits)) throw new Error("Invalid key length");
  if (name === "HMAC" && bits === 0) throw new Error("Zero-length key is not supported");
  if (length > bits || length <= bits - 8) throw new Error("Invalid key length");
  return truncated(secret, length ?? bits);
}

/** @param {string} format @param {any} data @param {any} parameters */
function readHalf(format, data, { name, namedCurve }) {
  const { kty } = ALGORITHMS[name];
  if (kty === "EC") requireCurve(namedCurve);
  const curve = kty === "OKP" ? name : namedCurve;
  const key = format === "jwk" ? readJwk(data) : format === "raw" ? readRaw(curve, data, false) : readDer(format, data);
  if (key.kty === kty && key.crv === curve) return key;
  throw new Error(`the key is for ${key.crv ?? key.kty}, not ${curve ?? kty}`);
}

/**
 * @param {string} format
 * @param {any} given
 * @param {any} parameters
 * @param {boolean} extractable
 * @param {string[]} usages
 */
export function importKey(format, given, parameters, extractable, usages) {
  const isJwk = format === "jwk";
  if (isJwk && (Object(given) !== given || given.byteLength !== undefined)) throw new TypeError("expected a JWK");
  const data = isJwk ? given : viewOf(given);
  const { name } = parameters;
  const { kty, usages: allowed = {} } = ALGORITHMS[name];
  requireFormat(format, name);
  const type = allowed.secret ? "secret" : format === "pkcs8" || (isJwk && data.d !== undefined) ? "private" : "public";
  requireUsages(usages, allowed[type], name);
  if (!kty && extractable) throw new DOMException(`${name} keys are not extractable`, "SyntaxError");
  return failingAs("DataError", () => {
    const material = (allowed.secret ? readSecret : readHalf)(format, data, parameters);
    const slots = { type, extractable, algorithm: describe(parameters, material), usages, material };
    if (isJwk) checkIntent(data, slots);
    return newKey(slots);
  });
}

/** @param {string} format @param {Slots} slots @returns {any} Bytes, or a JSON Web Key. */
export function exportKey(format, { type, extractable, algorithm, usages, material }) {
  if (!ALGORITHMS[algorithm.name].kty) throw notSupported(`exporting a ${algorithm.name} key`);
  if (!extractable) throw new DOMException("key is not extractable", "InvalidAccessError");
  requireFormat(format, algorithm.name);
  if (format === "jwk") {
    const [alg] = algorithm.name === "ECDSA" ? [] : jwkAlgorithms(algorithm);
    const members = type === "secret" ? { kty: "oct", k: encoded(material) } : material;
    return { key_ops: [...usages], ext: true, ...(alg && { alg }), ...members };
  }
  if (type === "secret") return material.slice();
  if ((type === "private") !== (format === "pkcs8")) {
    throw new DOMException(`The format ${format} cannot hold a ${type} key`, "InvalidAccessError");
  }
  return format === "raw" ? pointOf(material) : writeDer(format, material);
}
