// `publicEncrypt` and its three relatives.

import { unsupported } from "../../core/errors.js";
import { asBuffer } from "../../support/buffer.js";
import { concatenate } from "../../support/bytes.js";
import { codedError } from "../../support/coded-error.js";
import { refuseOptions } from "../../support/missing.js";
import { encoded } from "../host.js";
import { applyRsa, modulusBits } from "../key-pairs.js";
import { bytesOf, hashNamed } from "./arguments.js";
import { constants } from "./constants.js";
import { jwkOf } from "./key-object.js";

const UNPADDED = { name: "none" };
/** A block of PKCS #1's type 1 is 0, 1, at least so many bytes of 255, 0 and the data. */
const MIN_FILLER_BYTES = 8;

const tooLarge = () => codedError(Error, "ERR_OSSL_RSA_DATA_TOO_LARGE_FOR_KEY_SIZE", "data too large for key size");

/** @param {unknown} given @param {"public" | "private"} half */
function rsaKeyOf(given, half) {
  const key = jwkOf(given, half);
  if (key.kty === "RSA") return key;
  throw codedError(Error, "ERR_OSSL_EVP_OPERATION_NOT_SUPPORTED_FOR_THIS_KEYTYPE", "only an RSA key can encrypt");
}

/** @param {any} options */
function paddingOf(options) {
  const { padding = constants.RSA_PKCS1_OAEP_PADDING, oaepHash = "sha1", oaepLabel = "", encoding } = options;
  refuseOptions("RSA encryption", options, ["mgf1Hash"]);
  if (padding === constants.RSA_NO_PADDING) return UNPADDED;
  if (padding === constants.RSA_PKCS1_PADDING) return { name: "pkcs1" };
  if (padding !== constants.RSA_PKCS1_OAEP_PADDING) throw unsupported(`the padding ${padding} for RSA encryption`);
  return { name: "oaep", hash: hashNamed(oaepHash), label: encoded(bytesOf("key.oaepLabel", oaepLabel, encoding)) };
}

/** @param {"public" | "private"} half */
const usual = (half) => (/** @type {any} */ given, /** @type {unknown} */ data) => {
  const [key, padding] = [rsaKeyOf(given, half), paddingOf(given)];
  try {
    return asBuffer(applyRsa(half, key, padding, bytesOf("buffer", data, given.encoding)));
  } catch (/** @type {any} */ error) {
    if (error.message === "data too large for key size") throw tooLarge();
    const isUndecodable = padding.name === "oaep" && error.message.endsWith("decryption error");
    throw isUndecodable ? Object.assign(error, { code: "ERR_OSSL_RSA_OAEP_DECODING_ERROR" }) : error;
  }
};

export const publicEncrypt = usual("public");
export const privateDecrypt = usual("private");

/** @param {any} options */
function isPadded({ padding = constants.RSA_PKCS1_PADDING }) {
  if (padding === constants.RSA_PKCS1_PADDING || padding === constants.RSA_NO_PADDING) {
    return padding === constants.RSA_PKCS1_PADDING;
  }
  throw unsupported(`the padding ${padding} for privateEncrypt and publicDecrypt`);
}

/** @param {any} given @param {unknown} data */
export function privateEncrypt(given, data) {
  const key = rsaKeyOf(given, "private");
  let block = bytesOf("buffer", data, given.encoding);
  if (isPadded(given)) {
    const filler = Math.ceil(modulusBits(key) / 8) - block.length - 3;
    if (filler < MIN_FILLER_BYTES) throw tooLarge();
    block = concatenate([Uint8Array.of(0, 1), new Uint8Array(filler).fill(255), Uint8Array.of(0), block]);
  }
  return asBuffer(applyRsa("private", key, UNPADDED, block));
}

/** @param {any} given @param {unknown} data */
export function publicDecrypt(given, data) {
  const block = applyRsa("public", rsaKeyOf(given, "public"), UNPADDED, bytesOf("buffer", data, given.encoding));
  if (!isPadded(given)) return asBuffer(block);
  const end = block.findIndex((byte, index) => index >= 2 && byte !== 255);
  if (block[0] !== 0 || block[1] !== 1 || end < 2 + MIN_FILLER_BYTES || block[end] !== 0) {
    throw codedError(Error, "ERR_OSSL_RSA_INVALID_PADDING", "invalid padding");
  }
  return asBuffer(block.slice(end + 1));
}
