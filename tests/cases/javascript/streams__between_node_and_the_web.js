import stream, { Duplex, PassThrough, Readable, Writable } from "node:stream";
import { buffer, json, text } from "node:stream/consumers";
import { finished, pipeline } from "node:stream/promises";

const failureOf = (promise) => promise.then(() => "no failure", (error) => error.code ?? error.message);
const failing = (message) => new ReadableStream({ pull: (controller) => controller.error(new Error(message)) });

async function toWebSink() {
  const chunks = [];
  const write = (chunk, _, done) => (chunks.push(`${chunk}`), setTimeout(done));
  const slow = new Writable({ highWaterMark: 1, write });
  await ReadableStream.from(["a", "b", "c"]).pipeTo(Writable.toWeb(slow));
  const full = new Writable({ write: (_, __, done) => done(new Error("full")) });
  return [chunks, slow.writableFinished, await failureOf(ReadableStream.from(["a"]).pipeTo(Writable.toWeb(full)))];
}

async function fromWebSink() {
  const seen = [];
  const sink = () => new WritableStream({ write: (chunk) => seen.push(`${chunk}`), close: () => seen.push("closed") });
  await pipeline(["a", "b"], Writable.fromWeb(sink()));
  await pipeline(ReadableStream.from(["c"]), new PassThrough(), sink());
  return seen;
}

async function cancelling() {
  const source = new Readable({ read: () => source.push("x") });
  await Readable.toWeb(source).cancel(new Error("enough"));
  const { promise, resolve } = Promise.withResolvers();
  Readable.fromWeb(new ReadableStream({ cancel: resolve })).on("error", () => {}).destroy(new Error("done"));
  return [source.destroyed, (await promise).message];
}

async function watching() {
  const watched = ReadableStream.from([1]);
  const before = [stream.isDisturbed(watched), stream.isReadable(watched)];
  await Promise.all([finished(watched), Array.fromAsync(watched)]);
  const broken = failing("broken");
  return [before, stream.isDisturbed(watched), await failureOf(finished(broken)), stream.isErrored(broken)];
}

export async function main() {
  const pair = Duplex.toWeb(new PassThrough());
  const words = Readable.from(["to ", "the "]);
  words.pipe(process.stdout);
  await finished(words);
  await pipeline(["log\n"], process.stdout, { end: false });
  return {
    fromWeb: await json(Readable.fromWeb(new Response('{"a":"é"}').body)),
    toWeb: await new Response(Readable.toWeb(Readable.from([Buffer.from("a"), Buffer.from("b")]))).text(),
    failed: await failureOf(text(Readable.fromWeb(failing("source")))),
    throughNode: `${await buffer(new Blob(["pair"]).stream().pipeThrough(pair))}`,
    throughWeb: await text(Readable.from(["x", "y"]).pipe(Duplex.fromWeb(new TransformStream()))),
    toWebSink: await toWebSink(),
    fromWebSink: await fromWebSink(),
    cancelling: await cancelling(),
    watching: await watching(),
    operators: await Readable.from([1, 2, 3, 4]).filter((n) => n % 2).map(async (n) => n * 10).toArray(),
    once: await new Promise((resolve) => Readable.from(["first", "second"]).once("data", resolve)),
    wideChunk: [...(await buffer(new PassThrough().end(Uint16Array.of(258))))],
  };
}
