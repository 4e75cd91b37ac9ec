import { gunzipSync, gzipSync } from "node:zlib";

export function main() {
  const member = gzipSync(Buffer.alloc(1 << 20));
  return gunzipSync(Buffer.concat(Array(1024).fill(member))).length;
}
