// Generates keys, and describes a key's algorithm.

import { decoded, randomBytes } from "../host.js";
import { generateOnCurve, generateRsa, modulusBits, publicPart } from "../key-pairs.js";
import { ALGORITHMS, requireCurve, requireUsages } from "./algorithms.js";
import { newKey } from "./crypto-key.js";
import { failingAs } from "./errors.js";

export const AES_BITS = [128, 192, 256];

/** The first `bits` of `bytes`, in a copy. @param {Uint8Array} bytes @param {number} bits */
export function truncated(bytes, bits) {
  const kept = bytes.slice(0, Math.ceil(bits / 8));
  if (bits % 8 !== 0) kept[kept.length - 1] &= 0xff00 >> (bits % 8);
  return kept;
}

/** The bits of a secret key that is generated or derived. Null leaves it to the derivation. @param {any} parameters */
export function keyBits({ name, hash, length }) {
  if (name === "HMAC") return length ?? (["SHA-1", "SHA-256"].includes(hash.name) ? 512 : 1024);
  if (!name.startsWith("AES")) return null;
  if (AES_BITS.includes(length)) return length;
  throw new DOMException("An AES key must have 128, 192 or 256 bits", "OperationError");
}

/** What `key.algorithm` shows. @param {any} parameters @param {any} material */
export function describe({ name, hash, length, namedCurve }, material) {
  const { kty } = ALGORITHMS[name];
  if (kty === "RSA") return { name, modulusLength: modulusBits(material), publicExponent: decoded(material.e), hash };
  if (kty === "EC") return { name, namedCurve };
  if (kty === "oct") return { name, length: length ?? 8 * material.length, ...(hash && { hash }) };
  return { name };
}

/** @param {any} parameters @returns {any} Bytes, or a JSON Web Key. */
function generateMaterial(parameters) {
  const { name, modulusLength, publicExponent, namedCurve } = parameters;
  const { kty } = ALGORITHMS[name];
  if (kty === "RSA") {
    const exponent = Number(`0x0${publicExponent.toHex()}`);
    if (exponent >= 2 ** 32) throw new Error("the public exponent must fit in 32 bits");
    return generateRsa(modulusLength, exponent);
  }
  if (kty === "EC") requireCurve(namedCurve);
  if (kty !== "oct") return generateOnCurve(namedCurve ?? name);
  const bits = keyBits(parameters);
  if (bits === 0) throw new Error("Zero-length key is not supported");
  return truncated(randomBytes(Math.ceil(bits / 8)), bits);
}

/** @param {any} parameters @param {boolean} extractable @param {string[]} usages */
export function generateKey(parameters, extractable, usages) {
  const allowed = ALGORITHMS[parameters.name].usages ?? {};
  requireUsages(usages, Object.values(allowed).flat(), parameters.name);
  const material = failingAs("OperationError", () => generateMaterial(parameters));
  const algorithm = describe(parameters, material);
  const slotsFor = (/** @type {string} */ type) => {
    return { type, extractable, algorithm, usages: usages.filter((usage) => allowed[type].includes(usage)), material };
  };
  if (allowed.secret) return newKey(slotsFor("secret"));
  return {
    publicKey: newKey({ ...slotsFor("public"), extractable: true, material: publicPart(material) }),
    privateKey: newKey(slotsFor("private")),
  };
}
