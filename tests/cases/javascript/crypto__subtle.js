// The keys and signatures in the arguments were made by Node for this test.
const { subtle } = crypto;
const bytes = (length, start = 0) => Uint8Array.from({ length }, (_, index) => start + index);
const hex = (buffer) => new Uint8Array(buffer).toHex();
const nameOf = (action) => Promise.try(action).then(String, (error) => error.name);
const DATA = bytes(21);
const secret = (algorithm, usages, length = 16) => subtle.importKey("raw", bytes(length), algorithm, false, usages);
const described = ({ type, extractable, algorithm, usages }) =>
  [type, extractable, algorithm.name, algorithm.length ?? algorithm.modulusLength, algorithm.hash?.name, usages].join();

async function encrypted(algorithm) {
  const key = await secret(algorithm.name, ["encrypt", "decrypt"], 24);
  const ciphertext = await subtle.encrypt(algorithm, key, DATA);
  return [hex(ciphertext), hex(await subtle.decrypt(algorithm, key, ciphertext)) === hex(DATA)].join();
}

async function signed({ algorithm, pkcs8, signature }) {
  const privateKey = await subtle.importKey("pkcs8", Uint8Array.fromBase64(pkcs8), algorithm, true, ["sign"]);
  const jwk = await subtle.exportKey("jwk", privateKey);
  for (const member of ["d", "p", "q", "dp", "dq", "qi", "key_ops"]) delete jwk[member];
  const publicKey = await subtle.importKey("jwk", jwk, algorithm, true, ["verify"]);
  return [
    described(privateKey),
    jwk.alg,
    await subtle.verify(algorithm, publicKey, Uint8Array.fromBase64(signature), DATA),
    await subtle.verify(algorithm, publicKey, await subtle.sign(algorithm, privateKey, DATA), DATA),
    await subtle.verify(algorithm, publicKey, Uint8Array.fromBase64(signature), bytes(20)),
    new Uint8Array(await subtle.exportKey("pkcs8", privateKey)).toBase64() === pkcs8,
    hex(await subtle.digest("SHA-1", await subtle.exportKey("spki", publicKey))),
  ].join();
}

async function agreed(algorithm) {
  const [ours, theirs] = await Promise.all([1, 2].map(() => subtle.generateKey(algorithm, false, ["deriveBits"])));
  const sent = await subtle.importKey("raw", await subtle.exportKey("raw", ours.publicKey), algorithm, true, []);
  const one = await subtle.deriveBits({ ...algorithm, public: theirs.publicKey }, ours.privateKey);
  const other = await subtle.deriveBits({ ...algorithm, public: sent }, theirs.privateKey, 8 * one.byteLength);
  return [one.byteLength, hex(one) === hex(other), described(sent)].join();
}

async function wrapped() {
  const hmac = { name: "HMAC", hash: "SHA-384" };
  const key = await subtle.importKey("raw", bytes(32, 100), hmac, true, ["verify", "sign"]);
  const kw = await secret("AES-KW", ["wrapKey", "unwrapKey"]);
  const oaep = { name: "RSA-OAEP", hash: "SHA-256", modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1) };
  const pair = await subtle.generateKey(oaep, false, ["wrapKey", "unwrapKey"]);
  const results = [hex(await subtle.wrapKey("raw", key, kw, "AES-KW")), described(pair.publicKey)];
  for (const [format, algorithm, wrapper, unwrapper] of [
    ["jwk", "AES-KW", kw, kw],
    ["raw", { name: "RSA-OAEP", label: DATA }, pair.publicKey, pair.privateKey],
  ]) {
    const parcel = await subtle.wrapKey(format, key, wrapper, algorithm);
    const copy = await subtle.unwrapKey(format, parcel, unwrapper, algorithm, hmac, false, ["sign"]);
    results.push(hex(await subtle.sign("HMAC", structuredClone(copy), DATA)).slice(0, 16));
  }
  return results;
}

export async function main(signatures) {
  const hkdf = { name: "HKDF", hash: "SHA-512", salt: bytes(4), info: bytes(2) };
  const base = await secret("HKDF", ["deriveKey"]);
  const derived = await subtle.deriveKey(hkdf, base, { name: "AES-GCM", length: 256 }, true, ["encrypt", "decrypt"]);
  const gcm = { name: "AES-GCM", iv: bytes(12) };
  const jwk = await subtle.exportKey("jwk", derived);
  const locked = await secret("AES-GCM", ["encrypt"]);
  Reflect.set(locked, "extractable", true);
  return {
    interfaces: [crypto instanceof Crypto, subtle instanceof SubtleCrypto, String(locked)],
    ciphers: await Promise.all(
      [
        { name: "aes-cbc", iv: bytes(16) },
        { name: "AES-CTR", counter: bytes(16, 240), length: 4 },
        gcm,
        { name: "AES-GCM", iv: bytes(40), additionalData: bytes(5), tagLength: 96 },
      ].map(encrypted),
    ),
    signatures: await Promise.all(signatures.map(signed)),
    agreements: await Promise.all([{ name: "X25519" }, { name: "ECDH", namedCurve: "P-521" }].map(agreed)),
    wrapped: await wrapped(),
    derived: [described(derived), jwk.alg, jwk.k],
    errors: await Promise.all(
      [
        () => subtle.digest("MD5", DATA),
        () => subtle.digest({}, DATA),
        () => subtle.digest("SHA-1", "text"),
        () => secret("AES-GCM", ["sign"]),
        () => secret("AES-GCM", []),
        () => secret("AES-GCM", ["encrypt"], 15),
        () => subtle.importKey("jwk", jwk, "AES-CBC", true, ["encrypt"]),
        () => subtle.importKey("jwk", { ...jwk, ext: false }, "AES-GCM", true, ["encrypt"]),
        () => subtle.importKey("spki", DATA, "Ed25519", true, ["verify"]),
        () => subtle.exportKey("raw", locked),
        () => subtle.decrypt(gcm, locked, DATA),
        () => subtle.decrypt(gcm, derived, DATA),
        () => subtle.encrypt({ ...gcm, tagLength: 24 }, derived, DATA),
        () => subtle.generateKey({ name: "AES-CBC", length: 100 }, true, ["encrypt"]),
        () => subtle.generateKey({ name: "ECDSA", namedCurve: "P-192" }, true, ["sign"]),
        () => new CryptoKey(),
      ].map(nameOf),
    ),
  };
}
