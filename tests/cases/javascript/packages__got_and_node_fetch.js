import got from "got";
import fetch from "node-fetch";

export async function main(base) {
  const url = `${base}/redirect?status=307&to=/echo`;
  const echoes = [
    await got.put(url, { body: "got" }).json(),
    await (await fetch(url, { method: "PUT", body: "fetch" })).json(),
  ];
  return echoes.map(({ method, path, body }) => [method, path, body]);
}
