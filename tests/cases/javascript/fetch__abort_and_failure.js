export async function main(base) {
  const outcome = (url, options) =>
    fetch(url, options)
      .then((response) => response.text())
      .catch((error) => error.name ?? error);
  const controller = new AbortController();
  setTimeout(() => controller.abort("enough"), 20);
  return Promise.all([
    outcome(`${base}/slow`, { signal: AbortSignal.timeout(20) }),
    outcome(`${base}/slow`, { signal: AbortSignal.any([controller.signal]) }),
    outcome(`${base}/echo`, { signal: AbortSignal.abort() }),
    outcome(`${base}/redirect?to=/echo&status=302`, { redirect: "error" }),
    outcome(`${base}/echo`, { headers: { "x-id": "a\r\nb: c" } }),
    outcome("/relative"),
  ]);
}
