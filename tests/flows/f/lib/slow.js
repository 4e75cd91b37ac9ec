export function main() {
  for (;;);
}
