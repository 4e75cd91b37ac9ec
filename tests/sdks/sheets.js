import { generateKeyPairSync, verify } from "node:crypto";
import { auth, sheets } from "@googleapis/sheets";

// The server answers each request with itself.
export async function main(base) {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const key = privateKey.export({ type: "pkcs8", format: "pem" });
  const account = new auth.JWT({ email: "robot@example.com", key, scopes: ["spreadsheets"] });
  // It then signs its own token, and needs no server for that.
  account.useJWTAccessWithScope = true;
  const { data } = await sheets({ version: "v4", auth: account, rootUrl: base }).spreadsheets.values.append({
    spreadsheetId: "book",
    range: "A1",
    valueInputOption: "RAW",
    requestBody: { values: [["é", 1]] },
  });
  const [header, claims, signature] = data.headers.authorization.replace("Bearer ", "").split(".");
  return {
    sent: [data.path, data.body],
    issuer: JSON.parse(Buffer.from(claims, "base64url")).iss,
    isSigned: verify("sha256", Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, "base64url")),
  };
}
