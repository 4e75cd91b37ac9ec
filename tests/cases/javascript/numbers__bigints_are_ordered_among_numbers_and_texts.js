/** QuickJS keeps a long text that was joined from parts as a rope. */
const rope = (digits) => " ".repeat(9000) + digits.padEnd(9000);

/** In ascending order. Each group holds one value in all the forms that can hold it. */
const GROUPS = [
  [-Infinity],
  [-1e308],
  [-(2n ** 64n), -(2 ** 64)],
  [-(2n ** 63n) - 1n],
  [-(2n ** 63n), -(2 ** 63)],
  [-(2n ** 31n) - 1n, -(2 ** 31) - 1],
  [-7n, -7],
  [-1.5],
  [-1n, -1],
  [-5e-324],
  [0n, -0],
  [0.5],
  [7n, 7],
  [2n ** 53n, 2 ** 53],
  [2n ** 53n + 1n],
  [1e308],
  [2n ** 1024n],
  [Infinity],
];

const relations = (a, b) => `${[a < b, a <= b, a > b, a >= b]}`;

export function main() {
  const ranked = GROUPS.flatMap((group, rank) => group.map((value) => [value, rank]));
  const bigints = ranked.filter(([value]) => typeof value === "bigint");
  const texts = bigints.flatMap(([value, rank]) => [`${value}`, rope(`${value}`)].map((text) => [text, rank]));
  const wrong = [];
  for (const [a, rankOfA] of bigints) {
    for (const [b, rankOfB] of [...ranked, ...texts]) {
      const isRight = relations(a, b) === relations(rankOfA, rankOfB) && relations(b, a) === relations(rankOfB, rankOfA);
      if (!isRight) wrong.push(`${a} and the ${typeof b} ${String(b).trim()}`);
    }
  }
  return { wrong, withFraction: relations(1n, rope("1.5")) };
}
