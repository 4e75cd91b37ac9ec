import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BadArgsError, Sandbox } from "stepbox";
import { folder } from "./support.js";

const sandbox = new Sandbox();
const python = async (code, args) => (await sandbox.run(code, args, { language: "python" })).unwrap();
const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

test("dates, maps, sets and typed arrays become JSON, and keys keep their case", async () => {
  const value = {
    a_date: new Date(0),
    aMap: new Map([["k", new Set([1, 2])]]),
    floats: new Float64Array([0.5]),
    url: new URL("https://example.com/"),
    absent: undefined,
    holes: [undefined, 3n],
  };
  assert.deepEqual(await python("value", { value }), {
    a_date: "1970-01-01T00:00:00.000Z",
    aMap: { k: [1, 2] },
    floats: [0.5],
    url: "https://example.com/",
    holes: [null, 3],
  });
});

test("what JSON would lose is refused, with its place", async () => {
  const cycle = {};
  cycle.self = cycle;
  const values = [NaN, () => 1, Symbol("s"), Promise.resolve(1), new Date(NaN), "\ud800", new Map([[1, 2]]), cycle];
  for (const lossy of values) {
    const isNamed = (error) => error instanceof BadArgsError && error.message.includes("at `list.0");
    await assert.rejects(sandbox.run("1", { list: [lossy] }), isNamed);
  }
});

test("big integers keep every digit, and nothing else becomes one", async () => {
  const text = 'a "12345678901234567890" \\';
  const result = await python("[n + 1, -2**53, 2**53 - 1, 0.12345678901234566, 1e300, text]", { n: 10n ** 30n, text });
  assert.deepEqual(result, [10n ** 30n + 1n, -(2n ** 53n), 2 ** 53 - 1, 0.12345678901234566, 1e300, text]);
});

test("a big integer that JavaScript code would round is refused", async () => {
  await assert.rejects(sandbox.run("n", { n: 2n ** 53n + 1n }), /could be rounded.*as a string/);
  const next = await sandbox.prepare("export const main = (n: bigint) => n + 1n", { language: "typescript" });
  assert.equal((await next.run({ n: "9007199254740993" })).unwrap(), "9007199254740994");
});

test("bytes cross in arguments and results", async () => {
  const part = new Uint8Array(EVERY_BYTE).subarray(250);
  assert.deepEqual(await python("[type(all).__name__, {'all': all}, part]", { all: EVERY_BYTE, part }), [
    "bytes",
    { all: EVERY_BYTE },
    Buffer.from(part),
  ]);
  const record = await sandbox.run("data.map((byte) => byte + 1)", { data: new Uint8Array([1, 2]).buffer });
  assert.deepEqual(record.unwrap(), Buffer.from([2, 3]));
  assert.equal(JSON.parse(record.toJsonText()).result, "AgM=");
});

test("files go in as text, bytes or a path, and what the code wrote comes out", async () => {
  const path = join(folder(), "host.txt");
  writeFileSync(path, "from the host");
  const files = { "a.txt": "é ", "data/b.bin": EVERY_BYTE, "c.txt": { path } };
  const code = `
    open("joined.txt", "w").write(open("a.txt").read() + open("c.txt").read())
    open("data/reversed.bin", "wb").write(open("data/b.bin", "rb").read()[::-1])`;
  const record = await sandbox.run(code, {}, { language: "python", files });
  record.unwrap();
  assert.deepEqual(record.files.map((file) => file.path).sort(), ["data/reversed.bin", "joined.txt"]);
  const joined = record.files.find((file) => file.path === "joined.txt");
  assert.equal(joined.size, 16);
  assert.match(joined.mediaType, /^text\/plain/);
  assert.equal(record.file("joined.txt").toString(), "é from the host");
  assert.deepEqual(record.file("data/reversed.bin"), Buffer.from(EVERY_BYTE).reverse());
  assert.throws(() => record.file("a.txt"), /made no file `a.txt`.*joined.txt/);
});

test("a wrong file is refused by name", async () => {
  const run = (files, options) => sandbox.run("1", {}, { files, ...options });
  await assert.rejects(run({ "../up.txt": "x" }), BadArgsError);
  await assert.rejects(run({ "a.txt": 1 }), /`files.a.txt` takes text, bytes or/);
  await assert.rejects(run({ "a.txt": { path: join(folder(), "missing") } }), /cannot read .*missing/);
  await assert.rejects(run({ "big.bin": Buffer.alloc(2048) }, { maxTmp: 1024 }), /big\.bin.*maxTmp/s);
});
