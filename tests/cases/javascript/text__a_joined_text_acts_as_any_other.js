/* oxlint-disable eqeqeq -- loose equality is among the operators under test */
const HALF = 9000;

/** QuickJS keeps a long text that was joined from parts as a rope. Each call makes a new one. */
const rope = (text) => text.slice(0, HALF) + text.slice(HALF);
const flat = (text) => text;

const TEXTS = ["x", " ", "é€"].map((unit) => unit.repeat(2 * HALF)).concat("7".padStart(2 * HALF));

const USES = [
  (a, b) => [a == b, a != b, a === b, a !== b, Object.is(a, b)],
  (a, b) => [a < b, a <= b, a > b, a >= b, a.localeCompare(b)],
  (a, b) => [Object(a) == b, a == Object(b), [a] == b],
  (a, b) => [a == 7, 7n == b, a == false, a - b, !a, typeof a],
  (a, b) => [[a].includes(b), [a].indexOf(b), [a].lastIndexOf(b), a.includes(b), a.startsWith(b)],
  (a, b) => [new Set([a, b]).size, new Map([[a, 1]]).get(b), { [a]: 1 }[b], b in { [a]: 1 }],
  (a, b) => [Symbol.for(a) === Symbol.for(b), JSON.stringify({ a }) === JSON.stringify({ a: b })],
  (a, b) => {
    switch (a) {
      case b:
        return [true];
      default:
        return [false];
    }
  },
];

export function main() {
  const wrong = new Set();
  for (const a of TEXTS) {
    for (const b of TEXTS) {
      for (const [first, second] of [[rope, flat], [flat, rope], [rope, rope]]) {
        for (const use of USES) if (`${use(first(a), second(b))}` !== `${use(a, b)}`) wrong.add(`${use}`);
      }
    }
  }
  return { wrong: [...wrong], isEqual: rope(TEXTS[0]) == TEXTS[0] };
}
