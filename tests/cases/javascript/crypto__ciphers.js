import crypto from "node:crypto";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

const bytes = (length, start = 0) => Buffer.from(Array.from({ length }, (_, index) => start + index));
const codeOf = (action) => Promise.try(action).then(String, (error) => error.code ?? error.message);
const TEXT = "héllo wörld, in more than two blocks: €€€";

/** What each call gives, since code often drops the empty result of `final`. */
function inPieces(cipher, data) {
  const cuts = [0, 1, 16, 16, 32, 35, data.length];
  const pieces = cuts.slice(1).map((end, index) => cipher.update(data.subarray(cuts[index], end)));
  return [...pieces, cipher.final()];
}

function roundTrip([name, keyLength, ivLength, options]) {
  const [key, iv] = [bytes(keyLength), ivLength ? bytes(ivLength, 240) : null];
  const isAuthenticated = /gcm|poly/.test(name);
  const cipher = crypto.createCipheriv(name, key, iv, options);
  const decipher = crypto.createDecipheriv(name, crypto.createSecretKey(key), iv, options);
  if (isAuthenticated) for (const side of [cipher, decipher]) side.setAAD(bytes(3)).setAAD(bytes(20));
  const encrypted = inPieces(cipher, Buffer.from(TEXT));
  if (isAuthenticated) decipher.setAuthTag(cipher.getAuthTag());
  const decrypted = inPieces(decipher, Buffer.concat(encrypted));
  return [
    encrypted.map((piece) => piece.toString("base64")).join(" "),
    isAuthenticated && cipher.getAuthTag().toString("hex"),
    decrypted.map((piece) => piece.length).join(),
    String(Buffer.concat(decrypted)) === TEXT,
  ].join(" | ");
}

export async function main() {
  const cbc = ["aes-128-cbc", bytes(16), bytes(16)];
  const gcm = ["aes-256-gcm", bytes(32), bytes(12)];
  const [cipher, decipher] = [crypto.createCipheriv(...cbc), crypto.createDecipheriv(...cbc)];
  const base64 = cipher.update(TEXT, "utf8", "base64") + cipher.final("base64");
  const piped = [];
  const thereAndBack = [crypto.createCipheriv(...cbc), crypto.createDecipheriv(...cbc)];
  await pipeline(Readable.from([TEXT, TEXT]), ...thereAndBack, async (all) => {
    for await (const piece of all) piped.push(piece);
  });
  const bare = crypto.createCipheriv(...cbc).setAutoPadding(false);
  const finishing = (stream, data) => (stream.update(data), stream.final());
  return {
    modes: [
      ["aes-128-cbc", 16, 16],
      ["AES256", 32, 16],
      ["aes-192-ecb", 24, 0],
      ["aes-256-ctr", 32, 16],
      ["aes-128-gcm", 16, 12],
      ["aes-192-gcm", 24, 16, { authTagLength: 8 }],
      ["aes-256-gcm", 32, 1],
      ["chacha20-poly1305", 32, 12],
    ].map(roundTrip),
    text: [base64, decipher.update(base64, "base64", "utf8") + decipher.final("utf8")],
    piped: String(Buffer.concat(piped)) === TEXT + TEXT,
    unpadded: [bare.update(bytes(16)).toString("hex"), bare.final().length],
    errors: await Promise.all(
      [
        () => crypto.createCipheriv("aes-128-cbc", bytes(15), bytes(16)),
        () => crypto.createCipheriv("aes-128-cbc", bytes(16), bytes(12)),
        () => crypto.createCipheriv(...gcm, { authTagLength: 5 }),
        () => finishing(crypto.createDecipheriv(...cbc), bytes(16)),
        () => finishing(crypto.createDecipheriv(...cbc), bytes(17)),
        () => finishing(crypto.createCipheriv(...cbc).setAutoPadding(false), bytes(17)),
        () => finishing(crypto.createDecipheriv(...gcm).setAuthTag(bytes(16)), bytes(5)),
        () => finishing(crypto.createDecipheriv(...gcm), bytes(5)),
        () => crypto.createDecipheriv(...gcm).setAuthTag(bytes(4)),
        () => crypto.createCipheriv(...gcm).getAuthTag(),
        () => pipeline(Readable.from([bytes(16)]), crypto.createDecipheriv(...cbc)),
        () => cipher.final(),
        () => cipher.update("more"),
      ].map(codeOf),
    ),
  };
}
