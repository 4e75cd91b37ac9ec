// `data:` URLs, as the standard of `fetch` reads them.

import { TOKEN } from "./headers.js";

const DEFAULT_TYPE = "text/plain;charset=US-ASCII";

/** @param {string} text Only ASCII, as a parsed URL is. */
const percentDecoded = (text) => text.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));

/** @param {string} written */
function mediaType(written) {
  const [essence, ...parameters] = (written.startsWith(";") ? `text/plain${written}` : written).split(";");
  const names = essence.trim().split("/");
  if (names.length !== 2 || !names.every((name) => TOKEN.test(name))) return DEFAULT_TYPE;
  const named = parameters.map((parameter) => parameter.trim()).filter((parameter) => /^[^= ]+=./.test(parameter));
  const inLowerCase = (/** @type {string} */ part) => part.replace(/^[^=]+/, (name) => name.toLowerCase());
  return [essence.trim(), ...named].map(inLowerCase).join(";");
}

/** @param {string} url Without its fragment. */
export function readDataUrl(url) {
  const comma = url.indexOf(",");
  if (comma < 0) throw new TypeError("fetch failed: a data: URL needs a comma before its content");
  const heading = url.slice("data:".length, comma).trim();
  const written = heading.replace(/; *base64$/i, "");
  const text = percentDecoded(url.slice(comma + 1));
  const type = mediaType(written);
  if (written === heading) return { type, bytes: Uint8Array.from(text, (character) => character.charCodeAt(0)) };
  try {
    return { type, bytes: Uint8Array.fromBase64(text) };
  } catch (cause) {
    throw new TypeError("fetch failed: the content of the data: URL is not base64", { cause });
  }
}
