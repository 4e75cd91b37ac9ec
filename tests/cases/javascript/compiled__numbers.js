const show = (value) => (Object.is(value, -0) ? "-0" : typeof value === "bigint" ? `${value}n` : String(value));

function countPast(start) {
  let last;
  for (let i = start | 0, rounds = 0; rounds < 4; i++, rounds++) last = i;
  return last;
}

function halve(value, rounds) {
  for (let i = 0; i < rounds; i++) value = value * 0.5;
  return value;
}

const add = (a, b) => a + b;
const subtract = (a, b) => a - b;
const multiply = (a, b) => a * b;
const remainder = (a, b) => a % b;
const productRemainder = (a, b, c) => (a * b) % c;
const wrapped = (a, b) => (a * b) | 0;
const unsigned = (a) => a >>> 0;
const wideSum = (a, b) => (a | 0) + (b | 0) + (a >>> 0);
const least = (a, b) => Math.min(a, b);
const after = (a) => [a++, a];

export function main() {
  const bits = new Uint8Array(8);
  new Float64Array(bits.buffer)[0] = multiply(Infinity, 0) * 2;
  const results = {
    overflow: [add(2147483647, 1), subtract(-2147483648, 1), multiply(65536, 65536), countPast(2147483646)],
    wide: [wideSum(-1, -2147483648), unsigned(-1), wrapped(2 ** 40 + 1, 2 ** 12 + 1), wrapped(1e300, 3), wrapped(Infinity, 1)],
    zeros: [multiply(0, -5), remainder(-4, 2), remainder(-0, 3), productRemainder(-1, 0, 5), least(0, -0), add(-0, -0)],
    remainders: [remainder(5, 0), remainder(-2147483648, -1), productRemainder(2 ** 32, 2 ** 31, 7), remainder(5.5, 2)],
    notANumber: [least(1, NaN), multiply(0, Infinity) === multiply(0, Infinity), bits[6]],
    big: [multiply(2n ** 40n, 3n), subtract(1n, 2n), remainder(7n, 4n), ...after(1n)],
    converted: [add("1", 2), subtract("3", true), multiply(null, 2), unsigned(undefined), ...after("5"), least("3", 4)],
    loops: [halve(8, 3), halve("8", 0), halve("8", 1), halve(undefined, 0)],
  };
  return Object.entries(results).map(([name, values]) => `${name}: ${values.map(show).join(" ")}`);
}
