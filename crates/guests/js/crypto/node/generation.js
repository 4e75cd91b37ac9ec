// Generates keys.

import { unsupported } from "../../core/errors.js";
import { randomBytes } from "../host.js";
import { generateOnCurve, generateRsa, publicPart } from "../key-pairs.js";
import { AES_BITS } from "../subtle/new-keys.js";
import { integerOf, withCallback, wrongType, wrongValue } from "./arguments.js";
import { curveNamed, keyObject } from "./key-object.js";

const MAX_UINT32 = 2 ** 32 - 1;

/** @param {unknown} type @param {any} options */
function generate(type, { modulusLength, publicExponent = 65537, namedCurve, paramEncoding }) {
  if (typeof type !== "string") throw wrongType("type", "a string");
  if (type === "rsa") {
    const bits = integerOf("options.modulusLength", modulusLength, 0, MAX_UINT32);
    return generateRsa(bits, integerOf("options.publicExponent", publicExponent, 0, MAX_UINT32));
  }
  if ((paramEncoding ?? "named") !== "named") throw unsupported(`the paramEncoding ${paramEncoding}`);
  if (type === "ec") return generateOnCurve(curveNamed(namedCurve));
  if (type === "ed25519" || type === "x25519") return generateOnCurve(type[0].toUpperCase() + type.slice(1));
  throw unsupported(`the key type ${type}`);
}

/** @param {unknown} type @param {any} [options] */
export function generateKeyPairSync(type, options = {}) {
  const key = generate(type, options);
  const [publicKey, privateKey] = [keyObject("public", publicPart(key)), keyObject("private", key)];
  const { publicKeyEncoding, privateKeyEncoding } = options;
  return {
    publicKey: publicKeyEncoding ? publicKey.export(publicKeyEncoding) : publicKey,
    privateKey: privateKeyEncoding ? privateKey.export(privateKeyEncoding) : privateKey,
  };
}

export const generateKeyPair = Object.assign(
  withCallback(generateKeyPairSync, ({ publicKey, privateKey }) => [publicKey, privateKey]),
  {
    /** @param {unknown} type @param {object} [options] */
    [Symbol.for("nodejs.util.promisify.custom")]: async (type, options) => generateKeyPairSync(type, options),
  },
);

/** @param {unknown} type @param {any} options */
export function generateKeySync(type, options) {
  if (type !== "aes" && type !== "hmac") throw wrongValue("type", type);
  if (type === "aes" && !AES_BITS.includes(options?.length)) throw wrongValue("options.length", options?.length);
  return keyObject("secret", randomBytes(integerOf("options.length", options?.length, 8) >> 3));
}
