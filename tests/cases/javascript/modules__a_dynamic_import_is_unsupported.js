export async function main() {
  await import("node:zlib");
}
