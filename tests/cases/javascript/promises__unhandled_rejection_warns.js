async function fail() {
  throw new Error("forgotten");
}

export function main() {
  fail();
  return "done";
}
