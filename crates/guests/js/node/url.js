import { format, parse, resolve, Url } from "../support/legacy-url.js";
import { guarded } from "../support/missing.js";
import { fileURLToPath } from "../support/paths.js";
import { URL, URLSearchParams } from "../web/url.js";
import path from "./path.js";

/** @param {string} file */
function pathToFileURL(file) {
  const absolute = path.join(path.resolve(file), file.endsWith("/") ? "/" : "");
  return new URL(`file://${encodeURI(absolute).replace(/[?#]/g, encodeURIComponent)}`);
}

export default guarded("node:url", { fileURLToPath, format, parse, pathToFileURL, resolve, Url, URL, URLSearchParams });
