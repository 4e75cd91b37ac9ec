import stream, { PassThrough, Readable, Transform, Writable } from "node:stream";
import { finished, pipeline } from "node:stream/promises";
import { promisify } from "node:util";

const outcomeOf = (promise) => promise.catch((error) => `failed: ${error.code ?? error.message}`);
const sink = (chunks) => new Writable({ objectMode: true, write: (chunk, _, done) => (chunks.push(chunk), done()) });

function* endless() {
  for (let number = 0; ; number++) yield number;
}

async function* doubled(numbers) {
  for await (const number of numbers) yield number * 2;
}

async function* broken() {
  yield 1;
  throw new Error("source");
}

async function sum(numbers) {
  let total = 0;
  for await (const number of numbers) total += number;
  return total;
}

async function first(numbers) {
  for await (const number of numbers) return number;
}

export async function main() {
  const seen = { chunks: [] };
  await promisify(stream.pipeline)([1, 2], doubled, new PassThrough({ objectMode: true }), sink(seen.chunks));
  seen.sum = await pipeline(Readable.from([1, 2, 3]), doubled, sum);
  seen.first = await outcomeOf(pipeline(endless(), first));
  seen.broken = await outcomeOf(pipeline(broken, sink([])));

  const failing = new Transform({ objectMode: true, transform: (_, __, done) => done(new Error("middle")) });
  const stages = [Readable.from(endless()), failing, sink([])];
  seen.middle = [await outcomeOf(pipeline(stages)), stages.map((stage) => stage.destroyed)];

  const controller = new AbortController();
  const waiting = outcomeOf(pipeline(new PassThrough(), sink([]), { signal: controller.signal }));
  controller.abort();
  seen.aborted = await waiting;

  const open = sink([]);
  await pipeline(Readable.from([1]), open, { end: false });
  seen.leftOpen = open.writable;
  const closing = new PassThrough();
  seen.closedEarly = (await Promise.all([outcomeOf(pipeline(new PassThrough(), closing)), closing.destroy()]))[0];
  seen.endedEarly = await outcomeOf(pipeline(new PassThrough(), sink([]).end()));
  seen.finishedLate = await outcomeOf(
    finished(open.end())
      .then(() => finished(open))
      .then(() => "twice"),
  );

  const numbers = Readable.from(endless());
  seen.kept = [await first(numbers.iterator({ destroyOnReturn: false })), await first(numbers), numbers.destroyed];
  seen.thrown = await outcomeOf(sum(Readable.from(broken())));
  seen.text = await Readable.from("whole").toArray();
  seen.web = (await Readable.fromWeb(new Blob(["web"]).stream()).toArray()).join("");
  seen.response = await new Response(Readable.toWeb(Readable.from([Buffer.from("back")]))).text();
  return seen;
}
