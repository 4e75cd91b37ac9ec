// `url.parse`, `url.format` and `url.resolve`, which are older than the URL standard and follow rules of their own.

import querystring from "../node/querystring.js";
import { URL } from "../web/url.js";
import { codedError } from "./coded-error.js";
import { refuseOptions } from "./missing.js";

const FIELDS = "protocol slashes auth host port hostname hash search query pathname path href".split(" ");
/** The schemes whose URLs always have `//`. */
const SLASHED = /^(https?|ftp|gopher|file|wss?):$/;
const ALWAYS_ESCAPED = /[\t\n\r "'<>\\^`{|}]/g;
/** A path with no scheme, host or fragment, which is taken as it is. */
const PLAIN_PATH = /^(\/\/?(?!\/)[^?#@\s]*)(\?[^#\s]*)?$/;

/** @param {string} character */
const escape = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;

/** @param {string} input */
const invalidUrl = (input) => Object.assign(codedError(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input });

export class Url {
  constructor() {
    Object.assign(this, Object.fromEntries(FIELDS.map((name) => [name, null])));
  }

  format() {
    return format(this);
  }

  /** @param {string} relative */
  resolve(relative) {
    return resolve(format(this), relative);
  }
}

/** @param {string} name @param {string} input */
function asciiHostname(name, input) {
  if (/^\[[\da-f:.]*\]$/i.test(name) || /^[!-9;-Z_-~]*$/.test(name)) return name.toLowerCase();
  if (/^[^[]*:/.test(name)) throw codedError(TypeError, "ERR_INVALID_ARG_VALUE", "Invalid port in the URL");
  const parsed = /[[\]]/.test(name) ? null : URL.parse(`http://${name}`);
  if (parsed === null) throw invalidUrl(input);
  return /** @type {string} */ (Reflect.get(parsed, "hostname"));
}

/** Fills in the user and the host, and gives what follows them. @param {any} url @param {string} text */
function takeAuthority(url, text, input = text) {
  const [whole] = /** @type {string[]} */ (/^[^/?#]*/.exec(text));
  const authority = whole.replace(/[\t\n\r]/g, "");
  const at = authority.lastIndexOf("@");
  if (at >= 0) url.auth = decodeURIComponent(authority.slice(0, at));
  const [, host, stray] = /** @type {string[]} */ (/^([^ "%';<>\\^`{|}]*)([^]*)/.exec(authority.slice(at + 1)));
  const [, name, port] = /** @type {string[]} */ (/^([^]*?)(?::(\d*))?$/.exec(host));
  const hostname = asciiHostname(name, input);
  Object.assign(url, { host: hostname + (port ? `:${port}` : ""), port: port || null });
  url.hostname = hostname.replace(/^\[(.*)\]$/, "$1");
  const rest = stray + text.slice(whole.length);
  return hostname.startsWith("[") && !rest.startsWith("/") ? `/${rest}` : rest;
}

/** Fills in the scheme and the authority, and gives the rest. @param {any} url @param {string} text */
function takeOrigin(url, text, slashesDenoteHost = false) {
  const scheme = /^[a-z\d.+-]+:/i.exec(text)?.[0] ?? "";
  let rest = text.slice(scheme.length);
  url.protocol = scheme.toLowerCase() || null;
  if (url.protocol === "javascript:") return rest;
  if (rest.startsWith("//") && (slashesDenoteHost || scheme || /^\/\/[^@/]+@[^@/]+/.test(rest))) {
    url.slashes = true;
    rest = rest.slice(2);
  }
  if (url.slashes || (scheme && !SLASHED.test(scheme))) rest = takeAuthority(url, rest, text);
  return rest.replace(ALWAYS_ESCAPED, escape);
}

/** @param {unknown} input @returns {any} */
export function parse(input, parsesQuery = false, slashesDenoteHost = false) {
  if (input instanceof Url) return input;
  if (typeof input !== "string") throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the URL must be a string");
  const url = /** @type {any} */ (new Url());
  const text = input.trim().replace(/^[^?#]*/, (start) => start.replaceAll("\\", "/"));
  const rest = !slashesDenoteHost && PLAIN_PATH.test(text) ? text : takeOrigin(url, text, slashesDenoteHost);
  const [, pathname, search = null, hash = null] = /** @type {string[]} */ (/^([^?#]*)(\?[^#]*)?(#[^]*)?/.exec(rest));
  const query = search?.slice(1) ?? null;
  Object.assign(url, { hash, search, query: parsesQuery ? querystring.parse(query) : query });
  url.pathname = pathname || (url.hostname && SLASHED.test(url.protocol) ? "/" : null);
  url.path = (url.pathname ?? "") + (search ?? "") || null;
  url.href = format(url);
  return url;
}

/** @param {URL} original @param {Record<string, boolean>} [options] */
function formatStandard(original, options) {
  refuseOptions("url.format", options, ["unicode"]);
  const { auth = true, fragment = true, search = true } = options ?? {};
  const url = new URL(original);
  Object.assign(url, !auth && { username: "", password: "" }, !fragment && { hash: "" }, !search && { search: "" });
  return url.href;
}

/** @param {any} url */
function authorityOf({ auth, host, hostname, port }) {
  if (!host && !hostname) return "";
  const user = auth ? `${encodeURIComponent(auth).replaceAll("%3A", ":")}@` : "";
  if (host) return user + host;
  return user + (/^[^[]*:/.test(hostname) ? `[${hostname}]` : hostname) + (port ? `:${port}` : "");
}

/** @param {string} prefix @param {string} text */
const prefixed = (prefix, text) => (text === "" || text.startsWith(prefix) ? text : prefix + text);

/** @param {any} url @param {Record<string, boolean>} [options] @returns {string} */
export function format(url, options) {
  if (typeof url === "string") return parse(url).href;
  if (url instanceof URL) return formatStandard(url, options);
  if (Object(url) !== url) throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the URL must be an object or a string");
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ":") : "";
  const authority = authorityOf(url);
  const path = (url.pathname || "").replace(/[#?]/g, escape);
  const search = prefixed("?", url.search || querystring.stringify(url.query)).replaceAll("#", "%23");
  const hasSlashes = url.slashes || (authority !== "" && SLASHED.test(protocol));
  const start = hasSlashes ? `//${authority}${prefixed("/", path)}` : (protocol === "file:" ? "//" : authority) + path;
  return protocol + start + search + prefixed("#", url.hash || "");
}

/** A relative path keeps the `..` that lead out of it. @param {string} path */
function withoutDots(path) {
  const root = path.startsWith("/") ? "/" : "";
  const segments = path.slice(root.length).split("/");
  /** @type {string[]} */
  const kept = [];
  for (const segment of segments) {
    if (segment === ".." && (root || (kept.length > 0 && kept.at(-1) !== ".."))) kept.pop();
    else if (segment !== ".") kept.push(segment);
  }
  const endsInDots = /(^|\/)\.\.?$/.test(path) && (root !== "" || segments.length > 1);
  return root + [...kept, ...(endsInDots ? [""] : [])].join("/");
}

/** @param {string} from @param {string} to */
export function resolve(from, to) {
  const [base, target] = [parse(from, false, true), parse(to, false, true)];
  if (from === "" || (target.protocol && target.protocol !== base.protocol)) return target.href;
  if (target.slashes && !target.protocol) return parse((base.protocol ?? "") + target.href, false, true).href;
  if (target.host !== null) return format({ ...target, pathname: target.pathname && withoutDots(target.pathname) });
  const { hash, search, pathname } = target;
  if (pathname === null) return format({ ...base, hash, search: search ?? base.search });
  const folder = pathname.startsWith("/") ? "" : (base.pathname ?? (base.host ? "/" : "")).replace(/[^/]*$/, "");
  return format({ ...base, hash, search, pathname: withoutDots(folder + pathname) });
}
