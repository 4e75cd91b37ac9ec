import { Duplex, PassThrough, Readable, Stream, Transform, Writable, addAbortSignal, finished } from "node:stream";
import { inherits } from "node:util";

const EVENTS = ["end", "finish", "drain", "close", "pause", "pipe", "unpipe"];
const settled = () => new Promise((resolve) => setTimeout(resolve, 1));

/** Each makes streams, and notes what happens to them. */
const scenarios = {
  flowing(watch, note) {
    const stream = watch(new Readable({ read() {} }));
    stream.push("a");
    stream.on("data", (chunk) => note(`${chunk}`));
    stream.push(Buffer.from("b"));
    stream.push(null);
    note(stream.readableFlowing, stream.readableLength);
  },
  paused(watch, note) {
    const chunks = ["abc", "de", "f", null];
    const stream = watch(new Readable({ highWaterMark: 2, read: () => stream.push(chunks.shift()) }));
    stream.on("readable", () => {
      for (let chunk; (chunk = stream.read(4)) !== null;) note(`${chunk}`);
    });
  },
  decoded(watch, note) {
    const stream = watch(new Readable({ read() {} })).setEncoding("utf8");
    for (const byte of Buffer.from("é😀")) stream.push(Uint8Array.of(byte));
    stream.unshift("<");
    stream.on("data", note).push(null);
  },
  pushed_after_the_end(watch) {
    const stream = watch(new Readable({ read() {} }));
    stream.push(null);
    stream.push("late");
  },
  queued(watch, note) {
    const write = (chunk, encoding, done) => (note(`${chunk} ${encoding}`), process.nextTick(done));
    const stream = watch(new Writable({ highWaterMark: 3, write, final: (done) => (note("final"), done()) }));
    note(
      stream.write("ab", () => note("wrote ab")),
      stream.write("cd"),
      stream.writableLength,
    );
    stream.once("drain", () => stream.end("e", (error) => note("ended", error ?? null)));
  },
  corked(watch, note) {
    const stream = watch(new Writable({ writev: (all, done) => (note(all.map(({ chunk }) => chunk).join()), done()) }));
    stream.cork();
    stream.write("a");
    stream.write("b");
    note(stream.writableCorked);
    stream.end("c");
    note(stream.writableEnded, stream.writableFinished);
  },
  batch_used_up(watch) {
    const stream = watch(new Writable({ writev: (all, done) => (all.splice(0), done()) }));
    stream.cork();
    stream.write("a");
    stream.end("b");
  },
  failed_write(watch, note) {
    const stream = watch(new Writable({ write: (_, __, done) => process.nextTick(done, new Error("full")) }));
    stream.write("a", (error) => note(`a ${error.message}`));
    stream.write("b", (error) => note(`b ${error.message}`));
    stream.end((error) => note(`end ${error.message}`));
  },
  destroyed(watch, note) {
    const stream = watch(new Writable({ write() {}, destroy: (error, done) => (note("destroy"), done(error)) }));
    finished(stream, (error) => note(`finished ${error.code}`));
    stream.destroy().write("a", (error) => note(error.code));
    note(stream.destroyed, stream.writable);
  },
  constructed_late(watch, note) {
    const construct = (done) => queueMicrotask(() => (note("constructed"), done()));
    watch(new Writable({ construct, write: (chunk, _, done) => (note(`${chunk}`), done()) })).end("a");
  },
  piped_to_a_slow_writer(watch, note) {
    const chunks = [1, 2, 3, null];
    const source = watch(new Readable({ objectMode: true, highWaterMark: 1, read: () => source.push(chunks.shift()) }));
    const write = (chunk, _, done) => (note(chunk), queueMicrotask(done));
    source.pipe(watch(new Writable({ objectMode: true, highWaterMark: 1, write })));
  },
  transformed(watch, note) {
    const transform = (chunk, _, done) => done(null, `${chunk}`.toUpperCase());
    const stream = watch(new Transform({ transform, flush: (done) => done(null, "!") }));
    stream.on("data", (chunk) => note(`${chunk}`)).end("a");
  },
  held_back(watch, note) {
    const stream = watch(new PassThrough({ highWaterMark: 2 }));
    note(stream.write("abc"), stream.write("d"), stream.readableLength, stream.writableLength);
    note(`${stream.read(3)}`);
  },
  not_half_open(watch) {
    watch(new Duplex({ allowHalfOpen: false, read() {}, write() {} }))
      .resume()
      .push(null);
  },
  aborted(watch) {
    const controller = new AbortController();
    watch(addAbortSignal(controller.signal, new PassThrough()));
    controller.abort();
  },
  inherited_in_the_old_way(watch, note) {
    function Doubler() {
      Transform.call(this, { objectMode: true });
    }
    inherits(Doubler, Transform);
    Doubler.prototype._transform = (number, _, done) => done(null, number * 2);
    const stream = watch(new Doubler()).on("data", note).end(21);
    note([Stream, Readable, Writable, Duplex, PassThrough].map((type) => stream instanceof type).join());
    note(Readable() instanceof Readable, new Readable() instanceof Writable);
  },
};

export async function main() {
  const results = {};
  for (const [name, scenario] of Object.entries(scenarios)) {
    const seen = [];
    const note = (...values) => void seen.push(values.map(String).join(" "));
    const watch = (stream) => {
      for (const event of EVENTS) stream.on(event, () => note(event));
      return stream.on("error", (error) => note(`error ${error.code ?? error.message}`));
    };
    scenario(watch, note);
    await settled();
    results[name] = seen.join("; ");
  }
  return results;
}
