export function main() {
  const form = new FormData();
  form.append("file", Uint8Array.of(1, 2));
  return form.get("file");
}
