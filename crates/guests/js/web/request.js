import { showAs } from "../core/inspect.js";
import { refuseOptions } from "../support/missing.js";
import { AbortSignal } from "./abort.js";
import { Body, copyContent, takeContent } from "./body.js";
import { TOKEN } from "./headers.js";
import { URL } from "./url.js";

/** These would change where a request goes or what it trusts. The host decides both. */
const REFUSED_OPTIONS = ["agent", "client", "dispatcher", "integrity", "proxy", "tls", "unix"];

/**
 * @typedef {object} RequestOptions
 * @property {string} [method]
 * @property {unknown} [headers]
 * @property {unknown} [body]
 * @property {string} [redirect]
 * @property {AbortSignal | null} [signal]
 */

/** @param {string} method */
function checkedMethod(method) {
  if (!TOKEN.test(method) || /^(connect|trace|track)$/i.test(method)) {
    throw new TypeError(`'${method}' is not a valid HTTP method`);
  }
  return /^(delete|get|head|options|patch|post|put)$/i.test(method) ? method.toUpperCase() : method;
}

export class Request extends Body {
  /** @type {{url: string, method: string, redirect: string, signal: AbortSignal}} */
  #fields;

  /** @param {unknown} input @param {RequestOptions | null} [options] */
  constructor(input, options) {
    refuseOptions("fetch", options, REFUSED_OPTIONS);
    const original = input instanceof Request ? input : undefined;
    const url = original?.url ?? URL.parse(input)?.href;
    const method = checkedMethod(`${options?.method ?? original?.method ?? "GET"}`);
    const redirect = options?.redirect ?? original?.redirect ?? "follow";
    const body = options?.body ?? (original ? takeContent(original) : null);
    if (url === undefined) throw new TypeError(`Failed to parse URL from ${input}`);
    if (!["follow", "manual", "error"].includes(redirect)) throw new TypeError(`'${redirect}' is not a redirect mode`);
    if (body !== null && (method === "GET" || method === "HEAD")) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    super(body, options?.headers ?? original?.headers);
    this.#fields = { url, method, redirect, signal: options?.signal ?? original?.signal ?? new AbortSignal() };
  }

  get url() {
    return this.#fields.url;
  }

  get method() {
    return this.#fields.method;
  }

  get redirect() {
    return this.#fields.redirect;
  }

  get signal() {
    return this.#fields.signal;
  }

  clone() {
    return new Request(this, { method: this.method, body: copyContent(this) });
  }
}

showAs(Request, ({ method, url, headers, redirect }) => ({ method, url, headers, redirect }));
