export async function main(base) {
  const echo = async (options) => {
    const { method, headers, body } = await (await fetch(new Request(`${base}/echo`, options))).json();
    return [method, headers["content-type"] ?? null, headers["x-id"] ?? null, body];
  };
  const [missing, followed, manual, zipped, cookies, bytes] = await Promise.all([
    fetch(`${base}/status/404`),
    fetch(`${base}/redirect?to=/echo&status=302`),
    fetch(`${base}/redirect?to=/echo&status=302`, { redirect: "manual" }),
    fetch(new URL("/gzip", base)),
    fetch(`${base}/cookies`),
    fetch(`${base}/bytes/100000`),
  ]);
  let length = 0;
  for await (const chunk of bytes.body) length += chunk.length;
  return {
    text: await echo({
      method: "post",
      body: "é",
      headers: [
        ["X-Id", "1"],
        ["x-id", "2"],
      ],
    }),
    form: await echo({ method: "PUT", body: new URLSearchParams({ a: "b c" }) }),
    blob: await echo({ method: "POST", body: new Blob(["a", Uint8Array.of(98)], { type: "text/csv" }) }),
    statuses: [missing.status, missing.ok, manual.status, manual.headers.get("Location")],
    followed: [followed.redirected, followed.url === `${base}/echo`],
    zipped: await zipped.text(),
    cookies: cookies.headers.getSetCookie(),
    streamed: [length, bytes.bodyUsed],
  };
}
