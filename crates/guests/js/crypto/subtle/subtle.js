// `crypto.subtle`. Each method does its work before it returns, so later changes to its arguments cannot matter.

import { parse, stringify } from "../../core/abi.js";
import { concatenate, decodeUtf8, encodeUtf8, viewOf } from "../../support/bytes.js";
import { digest } from "../hashing.js";
import { hashName, normalized, unsigned, usagesOf } from "./algorithms.js";
import { slotsOf } from "./crypto-key.js";
import { failingAs } from "./errors.js";
import { exportKey, formatOf, importKey } from "./key-formats.js";
import { generateKey, keyBits } from "./new-keys.js";
import { deriveBits, ENCRYPTIONS, sign, verify } from "./operations.js";
import { singleton } from "./singleton.js";

const WRAPPED_BLOCK_BYTES = 8;
const SPACE = 0x20;

/**
 * The key's slots, if it is meant for this.
 * @param {string} usage @param {{name: string}} parameters @param {unknown} key
 */
function slotsFor(usage, { name }, key) {
  const slots = slotsOf(key);
  if (slots.algorithm.name === name && slots.usages.includes(usage)) return slots;
  throw new DOMException(`Unable to use this key to ${usage} with ${name}`, "InvalidAccessError");
}

/** @param {string} usage @param {any} parameters @param {unknown} key @param {Uint8Array} data */
function transform(usage, parameters, key, data) {
  const slots = slotsFor(usage, parameters, key);
  const decrypts = usage === "decrypt" || usage === "unwrapKey";
  return failingAs("OperationError", () => ENCRYPTIONS[parameters.name](parameters, slots, data, decrypts));
}

/** @param {string} usage @param {any} parameters @param {unknown} key @param {number | null} bits */
function derive(usage, parameters, key, bits) {
  const slots = slotsFor(usage, parameters, key);
  return failingAs("OperationError", () => deriveBits(parameters, slots, bits));
}

/** @param {object} jwk @param {string} wrapper */
function bytesToWrap(jwk, wrapper) {
  const json = encodeUtf8(stringify(jwk));
  if (wrapper !== "AES-KW") return json;
  return concatenate([json, new Uint8Array(-json.length & (WRAPPED_BLOCK_BYTES - 1)).fill(SPACE)]);
}

/** @type {Record<string, (...values: any[]) => Promise<unknown>>} */
const methods = {
  digest: async (algorithm, data) => digest(hashName(normalized(algorithm, "digest")), viewOf(data)).buffer,

  encrypt: async (algorithm, key, data) =>
    transform("encrypt", normalized(algorithm, "encrypt"), key, viewOf(data)).buffer,

  decrypt: async (algorithm, key, data) =>
    transform("decrypt", normalized(algorithm, "encrypt"), key, viewOf(data)).buffer,

  async sign(algorithm, key, data) {
    const parameters = normalized(algorithm, "sign");
    const [message, slots] = [viewOf(data), slotsFor("sign", parameters, key)];
    return failingAs("OperationError", () => sign(parameters, slots, message)).buffer;
  },

  async verify(algorithm, key, signature, data) {
    const parameters = normalized(algorithm, "sign");
    const [claimed, message, slots] = [viewOf(signature), viewOf(data), slotsFor("verify", parameters, key)];
    return failingAs("OperationError", () => verify(parameters, slots, claimed, message));
  },

  generateKey: async (algorithm, extractable, usages) =>
    generateKey(normalized(algorithm, "generateKey"), Boolean(extractable), usagesOf(usages)),

  importKey: async (format, data, algorithm, extractable, usages) =>
    importKey(formatOf(format), data, normalized(algorithm, "importKey"), Boolean(extractable), usagesOf(usages)),

  async exportKey(format, key) {
    const exported = exportKey(formatOf(format), slotsOf(key));
    return exported instanceof Uint8Array ? exported.buffer : exported;
  },

  async deriveBits(algorithm, key, length = null) {
    const bits = length === null ? null : unsigned(32)(length);
    return derive("deriveBits", normalized(algorithm, "deriveBits"), key, bits).buffer;
  },

  async deriveKey(algorithm, key, target, extractable, usages) {
    const [parameters, described] = [normalized(algorithm, "deriveBits"), normalized(target, "importKey")];
    const bits = keyBits(normalized(target, "deriveKey"));
    if (bits === 0) throw new TypeError("an HMAC key cannot have the length 0");
    const secret = derive("deriveKey", parameters, key, bits);
    return importKey("raw", secret, described, Boolean(extractable), usagesOf(usages));
  },

  async wrapKey(format, key, wrappingKey, algorithm) {
    const parameters = normalized(algorithm, "wrapKey");
    const exported = exportKey(formatOf(format), slotsOf(key));
    const bytes = exported instanceof Uint8Array ? exported : bytesToWrap(exported, parameters.name);
    return transform("wrapKey", parameters, wrappingKey, bytes).buffer;
  },

  async unwrapKey(given, wrapped, unwrappingKey, algorithm, target, extractable, usages) {
    const format = formatOf(given);
    const [parameters, described] = [normalized(algorithm, "wrapKey"), normalized(target, "importKey")];
    const bytes = transform("unwrapKey", parameters, unwrappingKey, viewOf(wrapped));
    const data = format === "jwk" ? parseJwk(bytes) : bytes;
    return importKey(format, data, described, Boolean(extractable), usagesOf(usages));
  },
};

/** The parser's own error could quote the key. @param {Uint8Array} bytes */
function parseJwk(bytes) {
  try {
    return parse(decodeUtf8(bytes));
  } catch {
    throw new DOMException("The wrapped key is not JSON", "DataError");
  }
}

export const [SubtleCrypto, subtle] = singleton("SubtleCrypto", "crypto.subtle", methods);
