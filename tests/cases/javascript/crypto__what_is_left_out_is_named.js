import crypto from "node:crypto";

const nameOf = (action) =>
  Promise.try(action).catch((error) => error.message.replace(" is not available in stepbox", ""));

export function main(ed448, tripleDes) {
  const { privateKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
  return Promise.all(
    [
      () => crypto.createHash("ripemd160"),
      () => crypto.createCipheriv("des-ede3-cbc", Buffer.alloc(24), Buffer.alloc(8)),
      () => crypto.createECDH("brainpoolP256r1"),
      () => crypto.generateKeyPairSync("dsa", { modulusLength: 2048 }),
      () => crypto.generateKeyPairSync("rsa", { modulusLength: 8192 }),
      () => crypto.scryptSync("a", "b", 8, { N: 2 ** 17, maxmem: 2 ** 28 }),
      () => crypto.createPrivateKey(ed448),
      () => crypto.createPrivateKey({ key: tripleDes, passphrase: "word" }),
      () => privateKey.export({ type: "sec1", format: "pem", cipher: "aes-128-cbc", passphrase: "word" }),
      () => crypto.createCipheriv("aes-128-gcm", Buffer.alloc(16), Buffer.alloc(12)).update(Buffer.alloc(33 << 20)),
      () => new crypto.X509Certificate(""),
      () => crypto.subtle.generateKey("Ed448", true, ["sign"]),
    ].map(nameOf),
  );
}
