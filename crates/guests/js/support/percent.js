import { decodeUtf8 } from "./bytes.js";

/**
 * As `decodeURIComponent`, but malformed input is kept or replaced and never throws.
 * @param {string} text
 */
export const percentDecode = (text) =>
  text.replace(/(?:%[\da-f]{2})+/gi, (run) => decodeUtf8(Uint8Array.fromHex(run.replaceAll("%", ""))));
