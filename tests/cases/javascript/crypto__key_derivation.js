import { pbkdf2, pbkdf2Sync } from "node:crypto";
import { promisify } from "node:util";

const nameOf = (action) => Promise.try(action).catch((error) => error.name);
const hex = (bytes) => Buffer.from(bytes).toString("hex");

export async function main() {
  const { subtle } = crypto;
  const key = await subtle.importKey("raw", Buffer.from("pencil"), "PBKDF2", false, ["deriveBits", "deriveKey"]);
  const derivation = { name: "PBKDF2", hash: "SHA-256", salt: Buffer.from("salt"), iterations: 3 };
  const signer = await subtle.deriveKey(derivation, key, { name: "HMAC", hash: "SHA-1" }, false, ["sign"]);
  return [
    hex(pbkdf2Sync("password", "salt", 8193, 25, "sha1")),
    hex(pbkdf2Sync("", "", 1, 3, "sha512")),
    hex(pbkdf2Sync("é".repeat(100), Buffer.of(0), 2, 33, "SHA256")),
    hex(await promisify(pbkdf2)("a", "b", 5, 4, "md5")),
    hex(await subtle.deriveBits(derivation, key, 64)),
    hex(await subtle.sign("HMAC", signer, Buffer.from("text"))),
    await nameOf(() => pbkdf2Sync("a", "b", 0, 4, "sha1")),
    await nameOf(() => pbkdf2Sync("a", "b", 1, 4)),
    await nameOf(() => subtle.deriveBits(derivation, key, 7)),
    await nameOf(() => subtle.deriveBits(derivation, signer, 8)),
    await nameOf(() => subtle.sign("HMAC", key, Buffer.of())),
  ];
}
