export function main() {
  throw new RangeError("boom");
}
