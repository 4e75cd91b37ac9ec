import * as web from "node:stream/web";

const failureOf = (promise) => promise.then(() => "no failure", (error) => error.code ?? error.name);
const bytewise = (bytes) => ReadableStream.from([...bytes].map((byte) => Uint8Array.of(byte)));
const textOf = async (stream) => (await Array.fromAsync(stream.pipeThrough(new TextDecoderStream()))).join("");
const compressed = (text, format) => new Blob([text]).stream().pipeThrough(new CompressionStream(format));

async function roundTrip(format) {
  const text = "naïve 😀 ".repeat(20_000);
  const bytes = await new Response(compressed(text, format)).bytes();
  const restored = await textOf(bytewise(bytes).pipeThrough(new DecompressionStream(format)));
  return bytes.length < 1000 && restored === text;
}

async function refusals() {
  const gzip = await new Response(compressed("text", "gzip")).bytes();
  const inputs = [[gzip.subarray(0, -1)], [gzip, gzip], [Buffer.from("plain text")], [1]];
  const read = (chunks) => textOf(ReadableStream.from(chunks).pipeThrough(new DecompressionStream("gzip")));
  return Promise.all(inputs.map((chunks) => read(chunks).catch((error) => error.name)));
}

async function writtenBeforeReading() {
  const { readable, writable } = new CompressionStream("deflate");
  const writer = writable.getWriter();
  await writer.write(Buffer.from("early"));
  await writer.close();
  return textOf(readable.pipeThrough(new DecompressionStream("deflate")));
}

async function aborted() {
  const controller = new AbortController();
  let cancelled;
  const endless = new ReadableStream({ pull: (source) => source.enqueue(1), cancel: (why) => (cancelled = why.name) });
  const sink = new WritableStream({ write: () => controller.abort() });
  return [await endless.pipeTo(sink, { signal: controller.signal }).catch((error) => error.name), cancelled];
}

export async function main() {
  const upper = new TransformStream({ transform: (text, output) => output.enqueue(text.toUpperCase()) });
  const lines = new Response("één\ntwee").body.pipeThrough(new TextDecoderStream()).pipeThrough(upper);
  const halves = ReadableStream.from(["\ud83d", "\ude00", "\ud83d"]).pipeThrough(new TextEncoderStream());
  const strict = bytewise([0x61, 0xe2, 0x82]).pipeThrough(new TextDecoderStream("utf-8", { fatal: true }));
  const { value } = await new Blob(["abc"]).stream().getReader({ mode: "byob" }).read(new Uint8Array(2));
  return {
    lines: (await Array.fromAsync(lines)).join(""),
    halves: await textOf(halves),
    strict: await failureOf(Array.fromAsync(strict)),
    ownBuffer: [...value],
    formats: await Promise.all(["gzip", "deflate", "deflate-raw", "brotli"].map(roundTrip)),
    unknownFormat: await failureOf(Promise.try(() => new CompressionStream("zip"))),
    refusals: await refusals(),
    writtenBeforeReading: await writtenBeforeReading(),
    aborted: await aborted(),
    asJson: JSON.stringify(new ReadableStream()),
    module: web.WritableStream === WritableStream && web.TextDecoderStream === TextDecoderStream,
  };
}
