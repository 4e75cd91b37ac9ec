// Reading on to the end of the parent would take over ten times the fuel that this case has.
export function main() {
  const text = `[${"[1],".repeat(200_000)}0]`;
  let failures = 0;
  for (let end = 2000; end < 2200; end++) {
    try {
      JSON.parse(text.slice(0, end));
    } catch {
      failures++;
    }
  }
  return failures;
}
