import { stringify } from "../core/abi.js";
import { showAs } from "../core/inspect.js";
import { Body, copyContent } from "./body.js";
import { Headers } from "./headers.js";
import { URL } from "./url.js";

export const STATUSES_WITHOUT_BODY = [204, 205, 304];

/**
 * @typedef {{status?: number, statusText?: string, headers?: unknown}} ResponseOptions
 * @typedef {{status: number, statusText: string, url: string, redirected: boolean, type: string}} Fields
 */

/**
 * Makes a response with fields that the constructor does not take.
 * @type {(body: unknown, headers: unknown, fields: Partial<Fields>) => Response}
 */
export let makeResponse;

export class Response extends Body {
  /** @type {Fields} */
  #fields;

  static {
    makeResponse = (body, headers, fields) => {
      const response = new Response(body, { headers });
      Object.assign(response.#fields, fields);
      return response;
    };
  }

  /** @param {unknown} body @param {ResponseOptions} [options] */
  constructor(body = null, options) {
    const status = Number(options?.status ?? 200);
    if (!(status >= 200 && status <= 599)) throw new RangeError("the status must be in the range of 200 to 599");
    if (body !== null && STATUSES_WITHOUT_BODY.includes(status)) {
      throw new TypeError(`a response with the status ${status} cannot have a body`);
    }
    super(body, options?.headers);
    this.#fields = { status, statusText: options?.statusText ?? "", url: "", redirected: false, type: "default" };
  }

  /** @param {unknown} value @param {ResponseOptions} [options] */
  static json(value, options) {
    const json = stringify(value);
    if (json === undefined) throw new TypeError("the value cannot be written as JSON");
    const headers = new Headers(options?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(json, { ...options, headers });
  }

  /** @param {unknown} url */
  static redirect(url, status = 302) {
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`${status} is not a redirect status`);
    return new Response(null, { status, headers: { location: new URL(url).href } });
  }

  static error() {
    return makeResponse(null, undefined, { status: 0, type: "error" });
  }

  get status() {
    return this.#fields.status;
  }

  get statusText() {
    return this.#fields.statusText;
  }

  get ok() {
    return this.status >= 200 && this.status < 300;
  }

  get url() {
    return this.#fields.url;
  }

  get redirected() {
    return this.#fields.redirected;
  }

  get type() {
    return this.#fields.type;
  }

  clone() {
    return makeResponse(copyContent(this), this.headers, this.#fields);
  }
}

showAs(Response, ({ status, statusText, headers, bodyUsed, ok, redirected, url }) => {
  return { status, statusText, headers, bodyUsed, ok, redirected, url };
});
