// The key and the tokens in the arguments were made by jose on Node for this test.
import * as jose from "jose";

const SECRET = new TextEncoder().encode("a secret of thirty-two bytes....");
const text = (bytes) => new TextDecoder().decode(bytes);
const signed = (alg, key) => new jose.SignJWT({ role: "admin" }).setProtectedHeader({ alg, kid: alg }).sign(key);

async function throughJwks(alg) {
  const { publicKey, privateKey } = await jose.generateKeyPair(alg);
  const jwks = jose.createLocalJWKSet({ keys: [{ ...(await jose.exportJWK(publicKey)), kid: alg }] });
  const token = await signed(alg, privateKey);
  const forged = token.replace(/\..*\./, `.${jose.base64url.encode('{"role":"root"}')}.`);
  const { payload } = await jose.jwtVerify(token, jwks);
  return [payload.role, await jose.jwtVerify(forged, jwks).catch(({ code }) => code)];
}

async function encrypted(alg, enc) {
  const { publicKey, privateKey } = alg.startsWith("ECDH") ? await jose.generateKeyPair(alg) : {};
  const jwe = await new jose.CompactEncrypt(SECRET).setProtectedHeader({ alg, enc }).encrypt(publicKey ?? SECRET);
  return text((await jose.compactDecrypt(jwe, privateKey ?? SECRET)).plaintext);
}

export async function main(pkcs8, spki, pss, jwe) {
  const decrypting = await jose.importPKCS8(pkcs8, "RSA-OAEP");
  const own = await new jose.EncryptJWT({ role: "admin" })
    .setProtectedHeader({ alg: "RSA-OAEP", enc: "A256GCM" })
    .encrypt(await jose.importSPKI(spki, "RSA-OAEP"));
  return {
    fixed: [await signed("HS256", SECRET), (await signed("RS256", await jose.importPKCS8(pkcs8, "RS256"))).slice(-40)],
    pss: (await jose.jwtVerify(pss, await jose.importSPKI(spki, "PS256"))).payload,
    jwks: await Promise.all(["PS256", "ES256", "EdDSA"].map(throughJwks)),
    theirs: text((await jose.compactDecrypt(jwe, decrypting)).plaintext),
    own: (await jose.jwtDecrypt(own, decrypting)).payload,
    others: [await encrypted("A256KW", "A128CBC-HS256"), await encrypted("ECDH-ES", "A256GCM")],
  };
}
