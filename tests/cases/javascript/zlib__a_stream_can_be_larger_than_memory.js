import { createGunzip, gzipSync } from "node:zlib";

export async function main() {
  const member = gzipSync(Buffer.alloc(1 << 20));
  let length = 0;
  for await (const chunk of createGunzip().end(Buffer.concat(Array(48).fill(member)))) length += chunk.length;
  return length >> 20;
}
