import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { Readable } from "node:stream";
import { gunzipSync } from "node:zlib";

const responseTo = async (request) => (await once(request, "response"))[0];
const bodyOf = async (response) => Buffer.concat(await response.toArray());
const codeOf = (act) => Promise.try(act).then(() => "no error", (error) => error.code);

async function posted(base) {
  const { hostname, port } = new URL(base);
  const headers = { "X-One": 1, cookie: ["a=1", "b=2"] };
  const agent = new http.Agent({ keepAlive: true });
  const request = http.request({ hostname, port, path: "/echo?q=1", method: "post", auth: "user:pass", headers, agent });
  request.setHeader("Content-Length", 4);
  Readable.from(["é", Buffer.from(",1")]).pipe(request);
  const seen = JSON.parse(await bodyOf(await responseTo(request)));
  return [seen.method, seen.path, seen.body, ...["x-one", "cookie", "authorization"].map((name) => seen.headers[name])];
}

async function eventsOf(url) {
  const events = [];
  const request = http.get(url, (response) => {
    response.setEncoding("utf8").on("data", (text) => events.push(text));
    response.on("end", () => events.push(["end", response.complete]));
  });
  for (const name of ["socket", "finish", "response"]) request.on(name, () => events.push(name));
  await once(request, "close");
  await new Promise((resolve) => setImmediate(resolve));
  return events;
}

async function timedOut(base) {
  const request = http.get(`${base}/slow`, { timeout: 200 }).on("timeout", () => request.destroy());
  return codeOf(async () => bodyOf(await responseTo(request)));
}

export async function main(base) {
  const get = (path, options) => responseTo(http.get(base + path, { agent: false, ...options }));
  const [redirect, cookies, squeezed] = [await get("/redirect?to=/echo"), await get("/cookies"), await get("/gzip")];
  return {
    posted: await posted(base),
    events: await eventsOf(`${base}/bytes/3`),
    redirect: [redirect.statusCode, redirect.headers.location],
    cookies: cookies.headers["set-cookie"],
    squeezed: [squeezed.headers["content-encoding"], gunzipSync(await bodyOf(squeezed)).toString()],
    missing: (await get("/status/404")).statusMessage,
    timedOut: await timedOut(base),
    aborted: await codeOf(() => get("/echo", { signal: AbortSignal.abort() })),
    protocol: await codeOf(() => https.get(base)),
    header: await codeOf(() => get("/echo", { headers: { a: "b\r\nc: d" } })),
    path: await codeOf(() => get("", { path: "/a b" })),
  };
}
