export function main() {
  // oxlint-disable-next-line unicorn/no-thenable
  Object.defineProperty(Array.prototype, "then", { value: (resolve) => resolve("awaited") });
  return [];
}
