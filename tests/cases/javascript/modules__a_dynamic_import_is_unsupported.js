export async function main() {
  await import("node:child_process");
}
