// The keys and the token in the arguments were made on Node for this test.
import { createPublicKey } from "node:crypto";
import jwt from "jsonwebtoken";

const CLAIMS = { role: "admin", iat: 1_700_000_000 };
const publicOf = (key) => createPublicKey(key).export({ type: "spki", format: "pem" });
const messageOf = (action) => Promise.try(action).catch((error) => error.message);

export async function main(rsa, ec, es256) {
  const hs256 = jwt.sign(CLAIMS, "secret");
  const rs256 = jwt.sign(CLAIMS, rsa, { algorithm: "RS256" });
  return [
    hs256,
    rs256.slice(-40),
    jwt.verify(hs256, "secret").role,
    jwt.verify(rs256, publicOf(rsa)).role,
    jwt.verify(es256, publicOf(ec)).role,
    jwt.verify(jwt.sign(CLAIMS, ec, { algorithm: "ES256" }), publicOf(ec)).role,
    await messageOf(() => jwt.verify(hs256, "another")),
    await messageOf(() => jwt.verify(hs256, publicOf(rsa))),
    await messageOf(() => jwt.verify(jwt.sign(CLAIMS, "secret", { expiresIn: 60 }), "secret")),
  ];
}
