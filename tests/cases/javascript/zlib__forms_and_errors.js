import { once } from "node:events";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { promisify } from "node:util";
import zlib, { constants, deflateSync, gunzipSync, gzipSync, inflateSync } from "node:zlib";

const TEXT = Array.from({ length: 9000 }, (_, index) => `${(index * index) % 977} é`).join();
const PAIRS = ["Gzip Gunzip", "Deflate Inflate", "DeflateRaw InflateRaw", "Gzip Unzip", "Deflate Unzip"];

const verb = (name) => name[0].toLowerCase() + name.slice(1);
const outcomeOf = (action) => Promise.try(action).then(String, (error) => `${error.name} ${error.code}`);
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

function* piecesOf(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

/** What one form compresses, the next one restores. */
async function roundTrips(pair) {
  const [pack, unpack] = pair.split(" ");
  const forms = [
    (name, data) => zlib[`${verb(name)}Sync`](data),
    (name, data) => promisify(zlib[verb(name)])(data),
    (name, data) => buffer(Readable.from(piecesOf(data, 777)).pipe(zlib[`create${name}`]())),
  ];
  const restore = async (form, index) => forms[(index + 1) % 3](unpack, await form(pack, Buffer.from(TEXT)));
  return (await Promise.all(forms.map(restore))).every((restored) => `${restored}` === TEXT);
}

async function flushed() {
  const gzip = new zlib.Gzip();
  gzip.write("so far");
  await new Promise((resolve) => gzip.flush(resolve));
  const pieces = [];
  while (gzip.readableLength > 0) pieces.push(gzip.read());
  return gunzipSync(join(...pieces), { finishFlush: constants.Z_SYNC_FLUSH });
}

async function waitsForItsReader() {
  const gunzip = zlib.createGunzip().end(gzipSync(Buffer.alloc(4 << 20)));
  await once(gunzip, "readable");
  await new Promise((resolve) => setTimeout(resolve, 5));
  return [gunzip.readableLength < 1 << 20, (await buffer(gunzip)).length];
}

export async function main() {
  const [one, two] = [gzipSync("one"), gzipSync("two")];
  const dictionary = Buffer.from("a common phrase");
  const abridged = deflateSync("a common phrase!", { dictionary });
  const bytewise = (bytes) => text(Readable.from(piecesOf(bytes, 1)).pipe(zlib.createUnzip()));
  const actions = {
    gzipOfNode: () => gunzipSync(Buffer.from("H4sIAAAAAAAAAysuKQIA+aOuXAMAAAA=", "base64")),
    brotliOfNode: () => zlib.brotliDecompressSync(Buffer.from("0b00806103", "hex")),
    members: () => gunzipSync(join(one, two)),
    membersBytewise: () => bytewise(join(one, two)),
    padded: () => gunzipSync(join(one, "\0\0junk")),
    paddedBytewise: () => bytewise(join(one, "\0\0")),
    junk: () => gunzipSync(join(one, "junk")),
    afterDeflate: () => inflateSync(join(deflateSync("one"), "junk")),
    cut: () => gunzipSync(one.subarray(0, -1)),
    cutBytewise: () => bytewise(one.subarray(0, -1)),
    empty: () => gunzipSync(""),
    plain: () => promisify(zlib.inflate)("plain text"),
    checksum: () => gunzipSync(Buffer.from(one).fill(0, one.length - 8, one.length - 4)),
    atTheLimit: () => gunzipSync(one, { maxOutputLength: 3 }),
    overTheLimit: () => gunzipSync(one, { maxOutputLength: 2 }),
    dictionary: () => inflateSync(abridged, { dictionary }),
    noDictionary: () => inflateSync(abridged),
    wrongDictionary: () => inflateSync(abridged, { dictionary: one }),
    stored: () => deflateSync("a".repeat(100), { level: 0 }).length,
    level: () => gzipSync("", { level: 10 }),
    number: () => gzipSync(1),
    consumed: () => inflateSync(join(deflateSync("one"), "junk"), { info: true }).engine.bytesWritten,
    crc32: () => zlib.crc32("6789", zlib.crc32(Buffer.from("12345"))),
    flushed,
    waitsForItsReader,
  };
  const seen = { roundTrips: await Promise.all([...PAIRS, "BrotliCompress BrotliDecompress"].map(roundTrips)) };
  for (const [name, action] of Object.entries(actions)) seen[name] = await outcomeOf(action);
  return seen;
}
