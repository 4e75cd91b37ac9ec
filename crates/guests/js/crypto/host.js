// Asks the host for cryptography. `crates/crypto/src/lib.rs` lists the operations.

import { parse, queryBytes, queryText } from "../core/abi.js";
import { unsupported } from "../core/errors.js";
import { fillRandom } from "../support/bytes.js";

const SEED_BYTES = 32;
const UNAVAILABLE = " is not available in stepbox";

/** Bytes as a field of a query or of a JSON Web Key. @param {Uint8Array} bytes */
export const encoded = (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true });

/** @param {string} text */
export const decoded = (text) => Uint8Array.fromBase64(text, { alphabet: "base64url" });

/** @param {number} length */
export const randomBytes = (length) => fillRandom(new Uint8Array(length));

/** The host has no randomness of its own, so that a replay is exact. */
export const newSeed = () => encoded(randomBytes(SEED_BYTES));

/** @param {any} error */
export const isUnsupported = (error) => error?.name === "Unsupported";

/** @param {any} error */
function refusal(error) {
  if (!(error instanceof TypeError)) return error;
  const [what, rest] = error.message.split(UNAVAILABLE);
  return rest === undefined ? new Error(what) : unsupported(what);
}

/** @param {string} operation @param {object} fields @param {Uint8Array} [data] */
export function compute(operation, fields, data) {
  try {
    return queryBytes({ query: "crypto", operation, ...fields }, data);
  } catch (error) {
    throw refusal(error);
  }
}

/** @param {string} operation @param {object} fields @param {Uint8Array} [data] */
export function computeJson(operation, fields, data) {
  try {
    return parse(queryText({ query: "crypto", operation, ...fields }, data));
  } catch (error) {
    throw refusal(error);
  }
}
