// Makes curl's options into a request. just-bash's own curl follows every redirect and sends files as text.

import path from "../../node/path.js";
import { fillRandom } from "../../support/bytes.js";
import { URL } from "../../web/url.js";
import { Lack } from "../ending.js";
import { binaryString, bytesOf, decoded, encoded } from "../text.js";
import { UsageError } from "./options.js";

/** @typedef {ReturnType<typeof import("./curl-options.js").parseCurlOptions>} Parsed */
/** @typedef {(file: string) => Promise<string>} Read Gives a binary string. */

const HEADER_OPTIONS = { "user-agent": "User-Agent", referer: "Referer", cookie: "Cookie" };
/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".gif": "image/gif",
  ".html": "text/html",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".pdf": "application/pdf",
  ".png": "image/png",
  ".svg": "image/svg+xml",
  ".txt": "text/plain",
  ".xml": "application/xml",
};

/** @param {string} binary */
const percentEncoded = (binary) =>
  binary.replace(/[^\w.~-]/g, (byte) => (byte === " " ? "+" : `%${bytesOf(byte).toHex().toUpperCase()}`));

/** @param {string} value @param {Read} read */
async function urlEncoded(value, read) {
  const [, name = "", sign, content = value] = /^([^=]*)(=)(.*)$/s.exec(value) ?? /^([^@]*)(@)(.*)$/s.exec(value) ?? [];
  return (name && `${encoded(name)}=`) + percentEncoded(sign === "@" ? await read(content) : encoded(content));
}

/** @param {Parsed} parsed @param {Read} read */
async function dataOf({ options }, read) {
  let data;
  for (const [option, value] of options.filter(([name]) => name.startsWith("data") || name === "json")) {
    let part = encoded(value);
    if (option === "data-urlencode") part = await urlEncoded(value, read);
    else if (option !== "data-raw" && value.startsWith("@")) {
      part = await read(value.slice(1));
      if (option === "data") part = part.replace(/[\r\n]/g, "");
    }
    data = data === undefined ? part : data + (option === "json" ? "" : "&") + part;
  }
  return data;
}

/** @param {[string, string]} field @param {Read} read */
async function formPart([option, field], read) {
  const [, name, value] = /^([^=]*)=(.*)$/s.exec(field) ?? [];
  if (name === undefined) throw new UsageError("option -F: is badly used here", 2);
  const [first, ...settings] = option === "form" ? value.split(/;\s*(?=(?:type|filename)=)/) : [value];
  const unquoted = (/** @type {string} */ text) => /^"(.*)"$/s.exec(text)?.[1].replace(/\\(["\\])/g, "$1") ?? text;
  const setting = (/** @type {string} */ key) => settings.find((it) => it.startsWith(key))?.slice(key.length);
  const sign = option === "form" && /^[@<]/.test(first) ? first[0] : "";
  const content = option === "form" ? unquoted(first.slice(sign.length)) : first;
  const fileName = setting("filename=") ?? (sign === "@" ? path.basename(content) : undefined);
  const type =
    setting("type=") ?? (sign === "@" ? (MEDIA_TYPES[path.extname(content)] ?? "application/octet-stream") : "");
  const quote = (/** @type {string} */ text) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const disposition = `form-data; name=${quote(name)}${fileName ? `; filename=${quote(unquoted(fileName))}` : ""}`;
  const head = `Content-Disposition: ${disposition}\r\n${type && `Content-Type: ${type.replace(/[\r\n]/g, "")}\r\n`}`;
  return `${encoded(head)}\r\n${sign ? await read(content) : encoded(content)}\r\n`;
}

/** @param {Parsed} parsed @param {Read} read @returns {Promise<{body?: string, type?: string}>} */
async function contentOf(parsed, read) {
  const upload = parsed.last.get("upload-file");
  if (upload !== undefined) return { body: await read(upload) };
  const fields = parsed.options.filter(([name]) => name.startsWith("form"));
  if (fields.length === 0) {
    const body = await dataOf(parsed, read);
    return { body, type: parsed.last.has("json") ? "application/json" : "application/x-www-form-urlencoded" };
  }
  const boundary = "-".repeat(24) + fillRandom(new Uint8Array(12)).toHex();
  let body = "";
  for (const field of fields) body += `--${boundary}\r\n${await formPart(field, read)}`;
  return { body: `${body}--${boundary}--\r\n`, type: `multipart/form-data; boundary=${boundary}` };
}

/** @param {string} address @param {boolean} isLiteral */
function urlOf(address, isLiteral) {
  const scheme = /^([a-z][\w+.-]*):\/\//i.exec(address)?.[1].toLowerCase();
  if (scheme !== undefined && scheme !== "http" && scheme !== "https") throw new Lack(`curl with a ${scheme} URL`);
  if (!isLiteral && /\{[^}]*,[^}]*\}|\[\w+-\w+(:\d+)?\]/.test(address)) throw new Lack("a pattern in curl's URL");
  const full = scheme === undefined ? `http://${address}` : address;
  if (/[\0- ]/.test(full) || !URL.canParse(full))
    throw new UsageError("(3) URL rejected: Malformed input to a URL function", 3);
  return /** @type {URL & Record<"username" | "password" | "pathname" | "search", string>} */ (new URL(full));
}

/** @param {Parsed} parsed @param {[string, string][]} defaults @param {Read} read */
async function headersOf({ options }, defaults, read) {
  const lines = [];
  for (const [, value] of options.filter(([name]) => name === "header")) {
    lines.push(...(value.startsWith("@") ? decoded(await read(value.slice(1))).split(/\r?\n/) : [value]));
  }
  // `Name:` removes a header, and `Name;` sends an empty one.
  const given = lines.map((line) => /^([^:;]+)(?::\s*(.*?)\s*|(;))$/s.exec(line)).filter((match) => match !== null);
  const names = new Set(given.map(([, name]) => name.toLowerCase()));
  const sent = given.filter(([, , value, empty]) => value || empty).map(([, name, value = ""]) => [name, value]);
  return [...[...new Map(defaults)].filter(([name]) => !names.has(name.toLowerCase())), ...sent].map((header) =>
    header.map(encoded),
  );
}

/** @param {Parsed} parsed @param {string} address @param {Shell.Context} context */
export async function requestOf(parsed, address, context) {
  const { last, options } = parsed;
  /** @type {Read} */
  const read = async (file) => {
    if (file === "-") return context.stdin;
    const bytes = await context.fs.readFileBuffer(path.resolve(context.cwd, file)).catch(() => {
      throw new UsageError(`(26) Failed to open ${file}`, 26);
    });
    return binaryString(bytes);
  };
  const url = urlOf(address, last.has("globoff"));
  const content = await contentOf(parsed, read);
  const body = last.has("get") ? undefined : content.body;
  const queries = [url.search.slice(1), last.has("get") ? decoded(content.body ?? "") : ""];
  for (const [name, value] of options) if (name === "url-query") queries.push(await urlEncoded(value, read));
  url.search = queries.filter(Boolean).join("&");
  const upload = last.get("upload-file");
  if (upload !== undefined && upload !== "-" && url.pathname.endsWith("/")) url.pathname += path.basename(upload);
  if (last.has("cookie") && !last.get("cookie")?.includes("=")) throw new Lack("curl with a file of cookies");

  /** @type {[string, string][]} */
  const defaults = [
    ["User-Agent", "curl"],
    ["Accept", last.has("json") ? "application/json" : "*/*"],
  ];
  for (const [option, name] of Object.entries(HEADER_OPTIONS))
    if (last.has(option)) defaults.push([name, `${last.get(option)}`]);
  const user = last.get("user") ?? (url.username && decodeURIComponent(`${url.username}:${url.password}`));
  if (user) defaults.push(["Authorization", `Basic ${bytesOf(encoded(user)).toBase64()}`]);
  if (last.has("oauth2-bearer")) defaults.push(["Authorization", `Bearer ${last.get("oauth2-bearer")}`]);
  if (last.has("range")) defaults.push(["Range", `bytes=${last.get("range")}`]);
  if (body !== undefined && content.type) defaults.push(["Content-Type", content.type]);
  Object.assign(url, { username: "", password: "", hash: "" });

  const implied = last.has("head") ? "HEAD" : upload !== undefined ? "PUT" : body !== undefined ? "POST" : "GET";
  return {
    method: last.get("request") ?? implied,
    url: url.href,
    headers: await headersOf(parsed, defaults, read),
    redirect: last.has("location") && last.get("max-redirs") !== "0" ? "follow" : "manual",
    body: body === undefined ? undefined : bytesOf(body),
  };
}
