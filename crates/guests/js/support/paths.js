// Paths as Node's functions take them.

import { URL } from "../web/url.js";
import { decodeUtf8 } from "./bytes.js";
import { codedError } from "./coded-error.js";

/** @param {unknown} url */
export function fileURLToPath(url) {
  const { protocol, pathname } = /** @type {any} */ (new URL(url));
  if (protocol !== "file:") throw codedError(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  return decodeURIComponent(pathname);
}

/** @param {unknown} file */
export function pathOf(file) {
  if (typeof file === "string") return file;
  if (file instanceof URL) return fileURLToPath(file);
  if (file instanceof Uint8Array) return decodeUtf8(file);
  throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", `a path must be a string, a Buffer or a URL, not ${typeof file}`);
}
