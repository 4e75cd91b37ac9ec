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

/** Empty for what is not a host's name. @param {unknown} domain */
function domainToASCII(domain) {
  const [host] = `${domain}`.split(/[/?#\\]/);
  const hasUserOrPort = /[@:]/.test(host.replace(/^\[[^\]]*\]/, ""));
  return hasUserOrPort ? "" : (/** @type {any} */ (URL.parse(`ws://${host}/`))?.hostname ?? "");
}

export default guarded("node:url", {
  domainToASCII,
  fileURLToPath,
  format,
  parse,
  pathToFileURL,
  resolve,
  Url,
  URL,
  URLSearchParams,
});
