async function* words() {
  yield Buffer.from("one ");
  yield Buffer.from("two");
}

export async function main(base) {
  const post = (body, signal) => fetch(`${base}/echo`, { method: "POST", body, duplex: "half", signal });
  const echo = async (body) => (await (await post(body)).json()).body;
  const stalled = await post(new ReadableStream(), AbortSignal.timeout(1)).catch((error) => error.name);
  return [await echo(words()), await echo(ReadableStream.from(words())), stalled];
}
