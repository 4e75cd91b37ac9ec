export function main() {
  try {
    process.exit(3);
  } finally {
    console.log("unreachable");
  }
}
