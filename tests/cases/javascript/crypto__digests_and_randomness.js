import { createHash, createHmac, randomBytes, randomInt, timingSafeEqual } from "node:crypto";

const hex = (buffer) => Buffer.from(buffer).toString("hex");

export async function main() {
  const [secret, data] = [Buffer.from("key"), Buffer.from("données")];
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
    "verify",
  ]);
  const signature = await crypto.subtle.sign("HMAC", key, data);
  return {
    digests: ["md5", "sha1", "SHA256"].map((name) => createHash(name).update("don").update("nées").digest("hex")),
    empty: hex(await crypto.subtle.digest("SHA-1", new Uint8Array())),
    signatures: [hex(signature), createHmac("sha512", "key").update(data).digest("base64")],
    verified: await Promise.all([data, secret].map((signed) => crypto.subtle.verify("HMAC", key, signature, signed))),
    same: [timingSafeEqual(secret, secret), timingSafeEqual(secret, Buffer.from("kez"))],
    uuid: /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
    random: [
      randomBytes(16).equals(randomBytes(16)),
      randomInt(5, 6),
      crypto.getRandomValues(new Uint32Array(4)).some(Boolean),
    ],
  };
}
