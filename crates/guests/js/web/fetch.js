// `fetch`, over the host's client.

import { unsupported } from "../core/errors.js";
import { exchange } from "../core/http.js";
import { readAll, takeContent } from "./body.js";
import { readDataUrl } from "./data-url.js";
import { IncomingBody } from "./incoming-body.js";
import { Request } from "./request.js";
import { makeResponse, STATUSES_WITHOUT_BODY } from "./response.js";
import { ReadableStream } from "./streams.js";

/** @param {string} url */
const withoutFragment = (url) => url.replace(/#.*/, "");

/** @param {Request} request */
function fetchData({ url, method }) {
  const { type, bytes } = readDataUrl(withoutFragment(url));
  const fields = { statusText: "OK", url: withoutFragment(url), type: "basic" };
  return makeResponse(method === "HEAD" ? null : bytes, { "content-type": type }, fields);
}

/**
 * The host sends a request whole.
 * @param {ReadableStream} stream
 * @param {import("./abort.js").AbortSignal} signal
 * @returns {Promise<Uint8Array>}
 */
function gather(stream, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    readAll(stream)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

/** @param {unknown} input @param {import("./request.js").RequestOptions} [options] */
export async function fetch(input, options) {
  // Made before the first wait, while the caller is still on the stack.
  const { stack } = new Error();
  const request = new Request(input, options);
  const { url, method, redirect, signal, headers } = request;
  signal.throwIfAborted();
  if (url.startsWith("data:")) return fetchData(request);
  if (url.startsWith("blob:")) throw unsupported("fetch of a blob: URL");
  if (!headers.has("accept")) headers.set("accept", "*/*");
  const content = /** @type {Uint8Array | ReadableStream | null} */ (takeContent(request));
  const sent = content instanceof ReadableStream ? await gather(content, signal) : content;
  signal.throwIfAborted();

  const started = exchange({ method, url, headers: [...headers], redirect }, sent ?? undefined);
  const body = new IncomingBody(started, signal, stack);
  const head = await body.head();
  const { status, status_text: statusText, redirected } = head;
  const hasBody = method !== "HEAD" && !STATUSES_WITHOUT_BODY.includes(status);
  if (!hasBody) body.cancel();
  const fields = { status, statusText, redirected, url: withoutFragment(head.url), type: "basic" };
  return makeResponse(hasBody ? body : null, head.headers, fields);
}
