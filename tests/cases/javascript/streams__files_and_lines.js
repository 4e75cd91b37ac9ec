import { once } from "node:events";
import fs from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";

const codeOf = (action) => Promise.try(action).catch((error) => error.code);
const linesOf = (input) => Array.fromAsync(createInterface({ input, crlfDelay: Infinity }));

async function eventsOf(stream) {
  const seen = [];
  for (const name of ["open", "ready", "end", "finish", "close"]) stream.on(name, () => seen.push(name));
  await once(stream, "close");
  return seen;
}

export async function main() {
  const rows = Array.from({ length: 5000 }, (_, index) => `row ${index} é\r\n`);
  await pipeline(rows, createGzip(), fs.createWriteStream("rows.gz"));
  const lines = await linesOf(fs.createReadStream("rows.gz", { highWaterMark: 999 }).pipe(createGunzip()));

  const output = fs.createWriteStream("digits").end("0123456789");
  const written = [await eventsOf(output), output.bytesWritten, output.path];
  await pipeline(["ab"], fs.createWriteStream("digits", { flags: "r+", start: 2 }));
  await once(fs.createWriteStream("digits", { flags: "a", encoding: "hex" }).end("21"), "close");
  return {
    lines: [lines.length, lines.at(-1), lines.every((line, index) => `${line}\r\n` === rows[index])],
    endings: await linesOf(Readable.from(["a\r", "\nb\n\nc\r", "d"])),
    written,
    read: await eventsOf(fs.createReadStream("digits").resume()),
    whole: await Array.fromAsync(fs.createReadStream("digits", { encoding: "utf8", highWaterMark: 4 })),
    range: await text(fs.createReadStream("digits", { start: 1, end: 4 })),
    descriptor: await text(fs.createReadStream(null, { fd: fs.openSync("digits"), end: 1 })),
    classes: [output instanceof fs.WriteStream, fs.ReadStream.prototype instanceof Readable],
    absent: await codeOf(() => linesOf(fs.createReadStream("absent"))),
    taken: await codeOf(() => pipeline(["a"], fs.createWriteStream("digits", { flags: "wx" }))),
    backwards: await codeOf(() => fs.createReadStream("digits", { start: 2, end: 1 })),
  };
}
