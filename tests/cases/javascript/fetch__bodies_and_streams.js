export async function main() {
  const response = Response.json({ a: 1 }, { status: 201, headers: { B: " 2 " } });
  const copy = response.clone();
  const words = ["one ", "two"];
  const stream = new ReadableStream({
    pull: (controller) => (words.length > 0 ? controller.enqueue(Buffer.from(words.shift())) : controller.close()),
  });
  const streamed = new Response(stream);
  const reader = streamed.clone().body.getReader();
  const broken = new ReadableStream({ start: (controller) => controller.error(new Error("broken")) });
  const request = new Request("https://a.example/x", { method: "POST", body: "a=1" });
  return {
    json: [copy.status, [...copy.headers], await response.json(), await copy.text()],
    again: await response.text().catch((error) => error.name),
    streamed: [(await reader.read()).value.length, await streamed.text()],
    broken: await new Response(broken).text().catch((error) => error.message),
    request: [await request.clone().text(), request.bodyUsed, await new Request(request).text(), request.bodyUsed],
    file: [await new File(["abc"], "a.txt").slice(1).text(), new Response().body],
  };
}
