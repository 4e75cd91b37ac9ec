// `diffieHellman` and `ECDH`.

import { unsupported } from "../../core/errors.js";
import { concatenate } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { decoded } from "../host.js";
import { agree, generateOnCurve, pointOf, readRaw } from "../key-pairs.js";
import { bytesOf, output, wrongType } from "./arguments.js";
import { curveNamed, jwkOf } from "./key-object.js";

/** @typedef {import("../key-pairs.js").Jwk} Jwk */

/** @param {any} options */
export function diffieHellman(options) {
  if (Object(options) !== options) throw wrongType("options", "an object");
  return output(agree(jwkOf(options.privateKey, "private"), jwkOf(options.publicKey, "public")));
}

/** @param {Jwk} key @param {string} [format] */
function pointAs(key, format = "uncompressed") {
  if (format === "uncompressed") return pointOf(key);
  if (format !== "compressed") throw unsupported(`the point format ${format}`);
  const isOdd = (decoded(key.y).at(-1) ?? 0) & 1;
  return concatenate([Uint8Array.of(2 + isOdd), decoded(key.x)]);
}

/** @param {string} curve @param {Uint8Array} point */
function publicKeyAt(curve, point) {
  try {
    return readRaw(curve, point, false);
  } catch {
    throw codedError(Error, "ERR_CRYPTO_ECDH_INVALID_PUBLIC_KEY", "Public key is not valid for specified curve");
  }
}

export class ECDH {
  #curve;
  /** @type {Jwk | undefined} */
  #key;

  /** @param {unknown} curve */
  constructor(curve) {
    this.#curve = curveNamed(curve);
  }

  /** @param {unknown} key @param {unknown} curve @param {string[]} forms */
  static convertKey(key, curve, ...[inputEncoding, outputEncoding, format]) {
    return output(pointAs(publicKeyAt(curveNamed(curve), bytesOf("key", key, inputEncoding)), format), outputEncoding);
  }

  #ownKey() {
    if (this.#key) return this.#key;
    throw codedError(Error, "ERR_CRYPTO_OPERATION_FAILED", "ECDH has no key yet: call generateKeys or setPrivateKey");
  }

  /** @param {string} [encoding] @param {string} [format] */
  generateKeys(encoding, format) {
    this.#key = generateOnCurve(this.#curve);
    return this.getPublicKey(encoding, format);
  }

  /** @param {unknown} secret @param {string} [encoding] */
  setPrivateKey(secret, encoding) {
    this.#key = readRaw(this.#curve, bytesOf("privateKey", secret, encoding), true);
    return this;
  }

  /** As in Node, it has no leading zeros. @param {string} [encoding] */
  getPrivateKey(encoding) {
    const secret = decoded(this.#ownKey().d);
    return output(secret.slice(secret.findIndex((byte) => byte !== 0)), encoding);
  }

  /** @param {string} [encoding] @param {string} [format] */
  getPublicKey(encoding, format) {
    return output(pointAs(this.#ownKey(), format), encoding);
  }

  /** @param {unknown} point @param {string} [inputEncoding] @param {string} [outputEncoding] */
  computeSecret(point, inputEncoding, outputEncoding) {
    const peer = publicKeyAt(this.#curve, bytesOf("key", point, inputEncoding));
    return output(agree(this.#ownKey(), peer), outputEncoding);
  }
}
