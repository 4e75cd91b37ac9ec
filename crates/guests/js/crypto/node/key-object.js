// `KeyObject`, and the other forms in which a key may be given.

import { unsupported } from "../../core/errors.js";
import { showAs } from "../../core/inspect.js";
import { asBuffer } from "../../support/buffer.js";
import { isBinary, isSameInConstantTime } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { decoded, encoded, isUnsupported } from "../host.js";
import { modulusBits, publicPart, readJwk, writeDer } from "../key-pairs.js";
import { normalized, usagesOf } from "../subtle/algorithms.js";
import { CryptoKey, slotsOf } from "../subtle/crypto-key.js";
import { importKey } from "../subtle/key-formats.js";
import { bytesOf, wrongType, wrongValue } from "./arguments.js";
import { readDerOfType, readPem, write, wrongFormat } from "./key-files.js";

/** @typedef {import("../key-pairs.js").Jwk} Jwk */

/** OpenSSL's name for each curve. @type {Record<string, string>} */
export const CURVES = { "P-256": "prime256v1", "P-384": "secp384r1", "P-521": "secp521r1", secp256k1: "secp256k1" };

/** The name that a JSON Web Key has for it. @param {unknown} name */
export function curveNamed(name) {
  if (typeof name !== "string") throw wrongType("curve", "a string");
  const curve = Object.entries(CURVES).find((names) => names.includes(name));
  if (curve === undefined) throw unsupported(`the curve ${name}`);
  return curve[0];
}

const INTERNAL = Symbol("internal");

/** @type {(key: unknown) => {type: string, material: any} | undefined} */
let contentsOf;

export class KeyObject {
  #type;
  /** The bytes of a secret key, or else a JSON Web Key. */
  #material;

  static {
    contentsOf = (key) => {
      if (key instanceof KeyObject) return { type: key.#type, material: key.#material };
      return key instanceof CryptoKey ? slotsOf(key) : undefined;
    };
  }

  /** @param {symbol} token @param {string} type @param {any} material */
  constructor(token, type, material) {
    if (token !== INTERNAL) throw wrongType("handle", "a key");
    this.#type = type;
    this.#material = material;
  }

  /** @param {unknown} key */
  static from(key) {
    if (!(key instanceof CryptoKey)) throw wrongType("key", "a CryptoKey");
    const { type, material } = slotsOf(key);
    return keyObject(type, material);
  }

  get type() {
    return this.#type;
  }

  get symmetricKeySize() {
    return this.#material.length;
  }

  get asymmetricKeyType() {
    const { kty, crv } = this.#material;
    return (kty === "OKP" ? crv : kty)?.toLowerCase();
  }

  get asymmetricKeyDetails() {
    const key = this.#material;
    if (key.kty === "RSA") {
      return { modulusLength: modulusBits(key), publicExponent: BigInt(`0x${decoded(key.e).toHex()}`) };
    }
    return key.kty === "EC" ? { namedCurve: CURVES[key.crv] } : key.kty && {};
  }

  /** @param {any} [options] */
  export(options) {
    if (this.#type !== "secret") {
      if (Object(options) !== options) throw wrongType("options", "an object");
      return write(this.#material, this.#type, options);
    }
    const format = options?.format ?? "buffer";
    if (format === "jwk") return { kty: "oct", k: encoded(this.#material) };
    if (format !== "buffer") throw wrongValue("options.format", format);
    return asBuffer(this.#material.slice());
  }

  /** Two private keys are the same if their public halves are. */
  #identity() {
    return this.#type === "secret" ? this.#material : writeDer("spki", this.#material);
  }

  /** @param {unknown} other */
  equals(other) {
    if (!(other instanceof KeyObject)) throw wrongType("otherKeyObject", "a KeyObject");
    return this.#type === other.#type && isSameInConstantTime(this.#identity(), other.#identity());
  }

  /** @param {unknown} algorithm @param {unknown} extractable @param {unknown} usages */
  toCryptoKey(algorithm, extractable, usages) {
    const format = this.#type === "secret" ? "raw" : "jwk";
    const parameters = normalized(algorithm, "importKey");
    return importKey(format, this.#material, parameters, Boolean(extractable), usagesOf(usages));
  }
}

showAs(KeyObject);

/** @param {string} type @param {any} material */
export const keyObject = (type, material) => new KeyObject(INTERNAL, type, material);

/** @param {string} type @param {string} expected */
const wrongKeyType = (type, expected) =>
  codedError(TypeError, "ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE", `Invalid key object type ${type}, expected ${expected}.`);

/**
 * Bytes that no step can change.
 * @param {string} name @param {unknown} given @param {string} [encoding] @returns {Uint8Array}
 */
export function secretOf(name, given, encoding) {
  const contents = contentsOf(given);
  if (contents === undefined) return bytesOf(name, given, encoding).slice();
  if (contents.type !== "secret") throw wrongKeyType(contents.type, "secret");
  return contents.material;
}

/** @param {any} given @param {string} wanted */
function readGivenJwk(given, wanted) {
  if (Object(given) !== given) throw wrongType("key.key", "an object");
  try {
    if (wanted === "private" && given.d === undefined) throw new Error("the JWK is not a private key");
    return readJwk(wanted === "private" ? given : { ...given, d: undefined });
  } catch (/** @type {any} */ error) {
    throw isUnsupported(error) ? error : codedError(TypeError, "ERR_CRYPTO_INVALID_JWK", error.message);
  }
}

/**
 * Where a public key is `wanted`, a private one will do.
 * @param {any} given @param {"public" | "private"} wanted @returns {Jwk}
 */
export function jwkOf(given, wanted) {
  const isBare = typeof given === "string" || isBinary(given) || contentsOf(given);
  const { key, format = "pem", type, passphrase, encoding } = isBare ? { key: given } : (given ?? {});
  const contents = contentsOf(key);
  if (contents) {
    if (contents.type !== "private" && contents.type !== wanted) throw wrongKeyType(contents.type, wanted);
    return contents.material;
  }
  if (format === "jwk") return readGivenJwk(key, wanted);
  const bytes = bytesOf("key", key, encoding);
  const password = passphrase === undefined ? undefined : bytesOf("key.passphrase", passphrase, encoding);
  if (format === "pem") return readPem(bytes, wanted, password);
  if (format === "der") return readDerOfType(bytes, wanted, type, password);
  throw wrongFormat(format);
}

/** @param {unknown} key @param {string} [encoding] */
export const createSecretKey = (key, encoding) => keyObject("secret", bytesOf("key", key, encoding).slice());

/** @param {unknown} key */
export const createPrivateKey = (key) => keyObject("private", jwkOf(key, "private"));

/** @param {unknown} key */
export const createPublicKey = (key) => keyObject("public", publicPart(jwkOf(key, "public")));
