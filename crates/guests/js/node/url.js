import { guarded } from "../support/missing.js";
import { fileURLToPath } from "../support/paths.js";
import { URL, URLSearchParams } from "../web/url.js";
import path from "./path.js";

/** @param {string} file */
function pathToFileURL(file) {
  const absolute = path.join(path.resolve(file), file.endsWith("/") ? "/" : "");
  return new URL(`file://${encodeURI(absolute).replace(/[?#]/g, encodeURIComponent)}`);
}

export default guarded("node:url", { fileURLToPath, pathToFileURL, URL, URLSearchParams });
