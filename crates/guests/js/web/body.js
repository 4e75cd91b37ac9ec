// What requests and responses share. A body stays plain bytes until someone asks for its stream.

import { parse } from "../core/abi.js";
import { concatenate, decodeUtf8, encodeUtf8, isBinary, viewOf } from "../support/bytes.js";
import { Blob, bytesOfBlob } from "./blob.js";
import { FormData, toMultipart } from "./form-data.js";
import { Headers } from "./headers.js";
import { IncomingBody } from "./incoming-body.js";
import { fromMultipart } from "./multipart.js";
import { isDisturbed, ReadableStream, streamOf } from "./streams.js";
import { URLSearchParams } from "./url.js";

const MULTIPART = "multipart/form-data";
const URL_ENCODED = "application/x-www-form-urlencoded";

/** @typedef {Uint8Array<ArrayBuffer> | IncomingBody | ReadableStream | null} Content */

/** @param {any} source @returns {{content: Content, type?: string}} */
function extract(source) {
  if (source === undefined || source === null) return { content: null };
  if (source instanceof IncomingBody) return { content: source };
  if (source instanceof ReadableStream) {
    if (source.locked || isDisturbed(source)) throw new TypeError("the stream of a body is locked or has been read");
    return { content: source };
  }
  if (source instanceof FormData) return extract(toMultipart(source));
  if (source instanceof Blob) return { content: bytesOfBlob(source).slice(), type: source.type };
  if (isBinary(source)) return { content: viewOf(source).slice() };
  if (source[Symbol.asyncIterator]) return { content: ReadableStream.from(source) };
  const type = source instanceof URLSearchParams ? URL_ENCODED : "text/plain";
  return { content: encodeUtf8(`${source}`), type: `${type};charset=UTF-8` };
}

/** What is left of a body that was read as a whole. */
function usedStream() {
  const stream = streamOf(new Uint8Array());
  stream.getReader();
  return stream;
}

/** Uses the body up. @type {(body: Body) => Content} */
export let takeContent;
/** Leaves the body usable. @type {(body: Body) => Content} */
export let copyContent;

/** @param {Content} content */
export async function readAll(content) {
  if (content instanceof IncomingBody) return content.whole ?? content.gather();
  if (!(content instanceof ReadableStream)) return content ?? new Uint8Array();
  const chunks = await Array.fromAsync(content);
  return concatenate(chunks.map((chunk) => (typeof chunk === "string" ? encodeUtf8(chunk) : viewOf(chunk))));
}

export class Body {
  /** @type {Content} */
  #content;
  #isTaken = false;
  /** @type {Headers} */
  #headers;

  static {
    takeContent = (body) => {
      body.#checkUnused();
      body.#isTaken = body.#content !== null;
      return body.#content;
    };
    copyContent = (body) => {
      body.#checkUnused();
      if (body.#content instanceof IncomingBody) body.#content = body.#content.whole ?? body.#content.toStream();
      if (!(body.#content instanceof ReadableStream)) return body.#content;
      const [kept, copy] = body.#content.tee();
      body.#content = kept;
      return copy;
    };
  }

  /** @param {unknown} source @param {unknown} headers */
  constructor(source, headers) {
    const { content, type } = extract(source);
    this.#content = content;
    this.#headers = new Headers(headers);
    if (type && !this.#headers.has("content-type")) this.#headers.set("content-type", type);
  }

  #checkUnused() {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
  }

  get headers() {
    return this.#headers;
  }

  get body() {
    const content = this.#content;
    if (content === null || content instanceof ReadableStream) return content;
    if (this.#isTaken) return (this.#content = usedStream());
    return (this.#content = content instanceof IncomingBody ? content.toStream() : streamOf(content));
  }

  get bodyUsed() {
    return this.#isTaken || (this.#content instanceof ReadableStream && isDisturbed(this.#content));
  }

  async bytes() {
    return readAll(takeContent(this));
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async text() {
    return decodeUtf8(await this.bytes(), false);
  }

  async json() {
    return parse(await this.text());
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.#headers.get("content-type") ?? "" });
  }

  async formData() {
    const type = this.#headers.get("content-type") ?? "";
    const essence = type.split(";")[0].trim().toLowerCase();
    if (essence === MULTIPART) return fromMultipart(await this.bytes(), type);
    if (essence !== URL_ENCODED) throw new TypeError(`Content-Type was not one of "${MULTIPART}" or "${URL_ENCODED}".`);
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(decodeUtf8(await this.bytes()))) form.append(name, value);
    return form;
  }
}
