// `fetch`, over the host's client. The answer holds the whole body.

import { unsupported } from "../core/errors.js";
import { cancel, startRequest } from "../core/loop.js";
import { readAll, takeContent } from "./body.js";
import { Request } from "./request.js";
import { makeResponse, STATUSES_WITHOUT_BODY } from "./response.js";
import { ReadableStream } from "./streams.js";

/** @param {unknown} input @param {import("./request.js").RequestOptions} [options] */
export async function fetch(input, options) {
  // Made before the first wait, while the caller is still on the stack.
  const { stack } = new Error();
  const request = new Request(input, options);
  const { url, method, redirect, signal, headers } = request;
  if (/^(data|blob):/.test(url)) throw unsupported(`fetch of a ${url.slice(0, 5)} URL`);
  if (!headers.has("accept")) headers.set("accept", "*/*");
  const content = takeContent(request);
  const sent = content instanceof ReadableStream ? await readAll(content) : content;
  signal.throwIfAborted();

  const { id, answer } = startRequest(
    { kind: "http", method, url, headers: [...headers], redirect },
    sent ?? undefined,
  );
  /** @type {import("../core/loop.js").Answer} */
  const { value, body } = await new Promise((resolve, reject) => {
    const abort = () => {
      cancel(id);
      reject(signal.reason);
    };
    signal.addEventListener("abort", abort);
    answer
      // The cause carries the kind, so a refusal that is not caught still ends the step as `denied`.
      .then(resolve, (cause) =>
        reject(Object.assign(new TypeError(`fetch failed: ${cause.message}`, { cause }), { stack })),
      )
      .finally(() => signal.removeEventListener("abort", abort));
  });
  const { status, status_text: statusText, redirected } = value;
  const hasBody = method !== "HEAD" && !STATUSES_WITHOUT_BODY.includes(status);
  const fields = { status, statusText, redirected, url: value.url.replace(/#.*/, ""), type: "basic" };
  return makeResponse(hasBody ? body : null, value.headers, fields);
}
