import { once } from "node:events";
import { json } from "node:stream/consumers";
import followRedirects from "follow-redirects";

export async function main(base) {
  const request = followRedirects.http.request(`${base}/redirect?status=307&to=/echo`, { method: "PUT", timeout: 9000 });
  request.end("kept");
  const { method, path, body } = await json((await once(request, "response"))[0]);
  return [method, path, body];
}
