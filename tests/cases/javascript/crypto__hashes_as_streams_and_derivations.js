import crypto from "node:crypto";
import { Readable, Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";

const hex = (bytes) => Buffer.from(bytes).toString("hex");
const codeOf = (action) => Promise.try(action).then(String, (error) => error.code);
const counting = (start, length) => Uint8Array.from({ length }, (_, index) => start + index);
const NAMES = "md5 sha1 sha224 RSA-SHA256 sha-384 sha512 sha512-224 SHA-512/256 sha3-224 sha3-256 sha3-384 sha3-512";

function shortHashes(name) {
  const long = crypto.createHash(name).update("a").update(Buffer.alloc(300_001, 7)).update("b");
  const digests = [crypto.hash(name, "abc"), long.copy().update("c").digest("hex"), long.digest("hex")];
  digests.push(crypto.createHmac(name, "k".repeat(200)).update("abc").digest("hex"));
  return digests.map((digest) => digest.slice(-12)).join();
}

export async function main() {
  const piped = crypto.createHash("sha256");
  // More than one query takes.
  await pipeline(Readable.from(Array(33).fill(Buffer.alloc(1 << 20, 1))), piped);
  const written = crypto.createHmac("sha1", crypto.createSecretKey("6b6579", "hex")).setEncoding("hex");
  written.write("6162", "hex");
  written.end("c");
  const read = await Array.fromAsync(Readable.from(["a", "bc"]).pipe(crypto.createHash("md5")));
  return {
    hashes: NAMES.split(" ").map(shortHashes),
    streams: [piped.digest("hex"), written.read(), hex(read[0]), piped instanceof Transform],
    large: crypto.hash("sha1", Buffer.alloc((9 << 20) + 1), "base64"),
    // RFC 5869's first case, and RFC 7914's first two.
    hkdf: hex(crypto.hkdfSync("sha256", Buffer.alloc(22, 11), counting(0, 13), counting(0xf0, 10), 42)),
    scrypt: [
      hex(crypto.scryptSync("", "", 64, { N: 16, r: 1 })),
      hex(await promisify(crypto.scrypt)("password", "NaCl", 64, { cost: 1024, parallelization: 16 })),
      hex(crypto.scryptSync("password", "salt", 8)),
    ],
    pbkdf2: hex(crypto.pbkdf2Sync("password", "salt", 3, 40, "sha3-256")),
    filled: /^0{8}(?!0{64}).{64}0{8}$/.test(hex(await promisify(crypto.randomFill)(Buffer.alloc(40), 4, 32))),
    errors: await Promise.all(
      [
        () => piped.update("a"),
        () => crypto.createHash("sha1").update(1),
        () => crypto.hkdfSync("sha1", "a", "", "", 5101),
        () => crypto.scryptSync("a", "b", 8, { N: 3 }),
        () => crypto.scryptSync("a", "b", 8, { N: 32768 }),
        () => crypto.randomBytes(-1),
        () => crypto.randomFillSync(Buffer.alloc(4), 2, 3),
      ].map(codeOf),
    ),
  };
}
