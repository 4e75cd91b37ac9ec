export function main() {
  console.log("%s is %d%% %i %f %j %O %c!", "it", "42", 4.7, "1.5x", { a: 1 }, [1], "color: red", "extra", "%s");
  console.log("%s %s", { a: { b: 1 } });
  console.group("outer");
  console.log("two\nlines");
  console.groupEnd();
  console.count();
  console.count();
  console.assert(true, "unseen");
  console.table([{ name: "a", count: 1 }, { name: "bc", extra: [1] }, 7]);
  console.table(new Map([["key", 1]]));
  process.stdout.write("no newline");
  return null;
}
