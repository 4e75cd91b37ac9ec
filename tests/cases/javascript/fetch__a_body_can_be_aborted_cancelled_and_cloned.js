export async function main(base) {
  const controller = new AbortController();
  const aborted = await fetch(`${base}/bytes/3`, { signal: controller.signal });
  controller.abort();
  const slow = await fetch(`${base}/slow`);
  const reader = slow.body.getReader();
  const first = Buffer.from((await reader.read()).value).toString()[0];
  await reader.cancel();
  const original = await fetch(`${base}/bytes/3000000`);
  const lengths = await Promise.all([original.clone(), original].map(async (each) => (await each.text()).length));
  return {
    aborted: await aborted.text().catch((error) => error.name),
    slow: [first, slow.bodyUsed],
    lengths,
  };
}
