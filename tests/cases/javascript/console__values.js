class Point {
  x = 1;
}
class Labelled extends Point {}

export function main() {
  console.log("text", 1, -0, 2n, null, undefined, true, Symbol("s"), ["it's", 'a "b"', "line\n"]);
  console.info({ a: { b: { c: { d: 1 } } }, "two words": [[[[1]]]], empty: {}, none: [] });
  console.log(new Map([["k", { v: 1 }]]), new Set([1]), new Map(), new Date(0), /a/g, Object(1));
  console.log(new Point(), Point, Labelled, main, async () => {}, Object.create(null));
  console.log(Uint8Array.of(1, 2), Buffer.from("hi"), new ArrayBuffer(2), Object.assign([1], { 3: 4, key: 5 }));
  const cycle = {
    get lazy() {
      return 1;
    },
    [Symbol("key")]: 2,
  };
  cycle.self = cycle;
  console.log(cycle, { [Symbol.for("nodejs.util.inspect.custom")]: () => "custom" });
  console.log(Array.from({ length: 120 }, (_, index) => index * 7));
  console.log("alpha beta gamma delta epsilon zeta eta theta iota kappa lambda".split(" "));
  console.log([1, 2, 3].map((id) => ({ id, name: `customer number ${id}`, tags: ["a", "b"] })));
  console.log({ text: "a long first line of text that goes on for a while\nand a second one that is long too" });
  console.dir({ a: { b: { c: { d: { e: 1 } } } } }, { depth: null });
  return null;
}
