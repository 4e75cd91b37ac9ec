import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

export async function main(base) {
  const request = http.request(`${base}/echo`, { method: "PUT", headers: { "Content-Length": 3 } });
  request.write("a");
  request.write("é");
  const { body } = await json((await once(request, "response"))[0]);
  request.destroy();
  return body;
}
