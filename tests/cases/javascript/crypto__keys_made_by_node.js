// The keys, signatures and ciphertexts in the arguments were made by Node for this test.
import crypto from "node:crypto";
import { isDeepStrictEqual, promisify, types } from "node:util";

const { constants } = crypto;
const DATA = Buffer.from("message");
const short = (data) => crypto.hash("sha256", data).slice(0, 12);
const codeOf = (action) => Promise.try(action).then(String, (error) => error.code);
const sorted = (object) => JSON.stringify(Object.entries(object).sort());

function formats(pem) {
  const privateKey = crypto.createPrivateKey(pem);
  const publicKey = crypto.createPublicKey(privateKey);
  const own = { rsa: ["pkcs1"], ec: ["sec1"] }[privateKey.asymmetricKeyType] ?? [];
  const exports = [];
  for (const [key, read, kinds] of [
    [privateKey, crypto.createPrivateKey, ["pkcs8", ...own]],
    [publicKey, crypto.createPublicKey, ["spki", ...own.filter((type) => type === "pkcs1")]],
  ]) {
    const files = kinds.flatMap((type) => ["pem", "der"].map((format) => ({ type, format })));
    for (const options of [{ format: "jwk" }, ...files]) {
      const exported = key.export(options);
      if (!read({ ...options, key: exported }).equals(key)) throw new Error(`${JSON.stringify(options)} differs`);
      exports.push(options.format === "jwk" ? sorted(exported) : exported.toString("hex"));
    }
  }
  return [privateKey.asymmetricKeyType, ...Object.values(publicKey.asymmetricKeyDetails), short(exports.join())].join();
}

function verified(keys, { key, hash, options, signature }) {
  const [given, signer] = [Buffer.from(signature, "base64"), { ...options, key: keys[key] }];
  const checker = { ...options, key: crypto.createPublicKey(keys[key]) };
  const own = crypto.sign(hash, DATA, signer);
  const verdicts = [
    crypto.verify(hash, DATA, checker, given),
    crypto.verify(hash, DATA, checker, own),
    crypto.verify(hash, Buffer.from("other"), checker, given),
  ];
  // Only these have no nonce or salt.
  const isFixed = key === "ed25519" || (key.includes("rsa") && !options);
  return [...verdicts, isFixed && own.equals(given)].join();
}

function streamed(key) {
  const signer = crypto.createSign("RSA-SHA256");
  signer.write("mess");
  signer.end("age");
  const signature = signer.sign(key, "hex");
  return [short(signature), crypto.createVerify("sha256").update(DATA).verify(key, signature, "hex")];
}

function encryptions(key, ciphertexts) {
  const both = ({ options, ciphertext }) =>
    [Buffer.from(ciphertext, "base64"), crypto.publicEncrypt({ ...options, key }, DATA)]
      .map((data) => crypto.privateDecrypt({ ...options, key }, data))
      .join();
  const signed = crypto.privateEncrypt(key, DATA);
  const raw = crypto.publicEncrypt({ key, padding: constants.RSA_NO_PADDING }, Buffer.alloc(128, 1));
  return [...ciphertexts.map(both), short(signed), String(crypto.publicDecrypt(key, signed)), short(raw)];
}

function agreements(keys) {
  const withItself = (pem) => ({ privateKey: crypto.createPrivateKey(pem), publicKey: crypto.createPublicKey(pem) });
  const [fixed, fresh] = [crypto.createECDH("prime256v1"), crypto.createECDH("prime256v1")];
  fixed.setPrivateKey("0001".repeat(16), "hex");
  const secret = fixed.computeSecret(fresh.generateKeys("hex", "compressed"), "hex");
  return [
    ...["p256", "p521", "x25519"].map((name) => short(crypto.diffieHellman(withItself(keys[name])))),
    fixed.getPublicKey("base64", "compressed"),
    fixed.getPrivateKey().length,
    secret.equals(fresh.computeSecret(fixed.getPublicKey())),
  ];
}

async function generated() {
  const encrypted = { type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "word" };
  const pair = await promisify(crypto.generateKeyPair)("rsa", {
    modulusLength: 1024,
    publicExponent: 3,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: encrypted,
  });
  const signature = await promisify(crypto.sign)("sha256", DATA, { key: pair.privateKey, passphrase: "word" });
  const [one, another] = [1, 2].map(() => crypto.generateKeyPairSync("ec", { namedCurve: "P-384" }).publicKey);
  return [
    pair.privateKey.split("\n")[0],
    Object.values(crypto.createPublicKey(pair.publicKey).asymmetricKeyDetails).join(),
    crypto.verify("sha256", DATA, pair.publicKey, signature),
    one.equals(another),
    isDeepStrictEqual(one, another),
    isDeepStrictEqual(one, structuredClone(one)),
    types.isKeyObject(one),
    crypto.KeyObject.from(one.toCryptoKey({ name: "ECDH", namedCurve: "P-384" }, true, [])).equals(one),
    crypto.generateKeySync("aes", { length: 192 }).symmetricKeySize,
  ];
}

export async function main(keys, signatures, ciphertexts, encrypted, certificate) {
  const jwk = crypto.createPrivateKey(keys.p256).export({ format: "jwk" });
  const decrypted = crypto.createPrivateKey({ key: encrypted, passphrase: "word" });
  return {
    formats: Object.values(keys).map(formats),
    signatures: signatures.map((signature) => verified(keys, signature)),
    streamed: streamed(keys.rsa),
    encryptions: encryptions(keys.rsa, ciphertexts),
    agreements: agreements(keys),
    generated: await generated(),
    decrypted: decrypted.export({ format: "jwk" }).d === jwk.d,
    certificate: crypto.createPublicKey(`A note\r\n${certificate.replaceAll("\n", "\r\n")}`).export({ format: "jwk" }).x,
    errors: await Promise.all(
      [
        () => crypto.createPrivateKey("a shared secret"),
        () => crypto.createPrivateKey(certificate),
        () => crypto.createPrivateKey({ key: encrypted, passphrase: "wrong" }),
        () => crypto.createPublicKey({ key: { ...jwk, d: undefined, y: jwk.x }, format: "jwk" }),
        () => crypto.sign("sha256", DATA, crypto.createPublicKey(keys.rsa)),
        () => crypto.createPrivateKey(keys.p256).export({ type: "pkcs1", format: "pem" }),
        () => crypto.publicEncrypt(keys.rsa, Buffer.alloc(100)),
        () => crypto.privateDecrypt(keys.rsa, Buffer.alloc(128, 1)),
        () => crypto.createECDH("secp384r1").computeSecret(Buffer.alloc(97, 4)),
      ].map(codeOf),
    ),
  };
}
