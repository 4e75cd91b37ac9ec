// A reviver or a replacer, even one that changes nothing, leaves the work to the engine.
let state = 1;
const below = (count) => (state = (state * 48271) % 2147483647) % count;
const pick = (choices) => choices[below(choices.length)];
const several = (most, make) => Array.from({ length: below(most + 1) }, make);
const some = (most, make) => several(most, make).join("");

const differences = [];
// Of all answers, so that Node vouches for those on which both paths agree.
let checksum = 0;

function compare(input, fast, slow = fast) {
  if (fast !== slow && differences.length < 5) differences.push([input, fast, slow]);
  for (let index = 0; index < fast.length; index++) checksum = (checksum * 31 + fast.charCodeAt(index)) | 0;
}

const same = (_key, value) => value;
const NARROW = ["a", "b", " ", "abcdefghijklmno", '"', "\\", "/", "\n", "\b", "\0", "\x1f", "\x7f", "é", "ÿ"];
const WIDE = [...NARROW, "š", "Ģ", "\u2028", "😀", "\ud83d", "\ude00", "\uffff"];
const KEYS = ["a", "b", "c", "id", "", "0", "7", "4294967294", "4294967295", "__proto__", "toJSON", "š", "ž", "ÿ", 'a"b'];
const NUMBERS = ["0", "-0", "-0.0", "1e3", "1E+400", "-1e-400", "5e-324", "2147483648", "-2147483648", "9007199254740993",
  "1e99999999999", "0e99999999999", "2.2250738585072011e-308", "1.7976931348623158e308", "0.000001", "1e-7", "1e21",
  "9007199254740993.00000000000000000000000000000000000001"];

const digits = (most) => some(most, () => below(10));
const space = () => (below(4) === 0 ? some(pick([2, 20]), () => pick([" ", " ", "\n", "\r", "\t"])) : "");

function numberText() {
  if (below(4) === 0) return pick(NUMBERS);
  const whole = below(4) === 0 ? "0" : `${1 + below(9)}${digits(pick([3, 18]))}`;
  return pick(["", "", "-"]) + whole + pick(["", `.${below(10)}${digits(pick([2, 18]))}`]) + pick(["", "", "", `e${below(60) - 30}`]);
}

function quoted(text) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const written = JSON.stringify(text, same);
  return below(6) === 0 ? `"${text.replace(/[^]/g, escape)}"` : written;
}

function jsonText(characters, depth) {
  const inner = () => space() + jsonText(characters, depth + 1) + space();
  const key = () => space() + quoted(below(8) === 0 ? some(30, () => pick(characters)) : pick(KEYS)) + space();
  const kind = below(depth < 3 ? 8 : 4);
  if (kind === 0) return pick(["true", "false", "null"]);
  if (kind === 1) return numberText();
  if (kind < 4) return quoted(some(pick([2, 12]), () => pick(characters)));
  return kind < 6 ? `[${several(4, inner)}]` : `{${several(4, () => `${key()}:${inner()}`)}}`;
}

function damaged(text) {
  const at = below(text.length);
  return text.slice(0, at) + pick(["", "", ",", "]", "}", '"', "\\", "0", ".", "e", "-", "\0", "\v", "š"]) + text.slice(at + below(2));
}

const marked = (_key, value) => (Object.is(value, -0) || Math.abs(typeof value === "number" && value) === Infinity ? `${1 / value}` : value);

function outcome(make) {
  try {
    return String(make());
  } catch (error) {
    return error.name;
  }
}

function compareWriting(value) {
  const gap = pick([undefined, undefined, undefined, 2, 0, 11, -1, 1.5, "\t", "", "abcdefghijkl", "š", null]);
  compare("stringify", outcome(() => JSON.stringify(value, null, gap)), outcome(() => JSON.stringify(value, same, gap)));
}

function compareReading(text) {
  const [fast, slow] = [undefined, same].map((reviver) => outcome(() => JSON.stringify(JSON.parse(text, reviver), marked)));
  compare(text, fast, slow);
  if (fast !== "SyntaxError") compareWriting(JSON.parse(text));
}

function unusualValues() {
  const cycle = { list: [] };
  cycle.list.push(cycle);
  const shared = { a: 1 };
  const deleted = { a: 1, b: 2, c: 3 };
  delete deleted.b;
  class Point { x = 1; #y = 2; get y() { return this.#y; } }
  let deep = [];
  for (let depth = 0; depth < 300; depth++) deep = [deep];
  return [undefined, NaN, -Infinity, Symbol("s"), 1n, () => 1, new Date(0), new Map(), new String("s"), new Uint8Array(2),
    cycle, [shared, shared], deleted, deep, new Point(), Object.create(null), Object.create({ toJSON: () => 1 }),
    { get a() { return 1; } }, { a: undefined, [Symbol("s")]: 1 }, Object.freeze({ a: [1] }), Object.freeze([1]),
    Object.defineProperty({ a: 1 }, "b", { value: 2 }), Object.defineProperty({}, "toJSON", { value: () => 2 }),
    Object.assign([1], { toJSON: () => 3 }), Object.assign([1], { a: 1 }), Object.assign([1], { length: 3 }),
    new Proxy({ a: 1 }, {}), Object.create(new Proxy({}, { get: () => () => 4 })), "x".repeat(9000) + "\n".repeat(600)];
}

export function main() {
  for (let round = 0; round < 1500; round++) {
    const text = space() + jsonText(pick([NARROW, WIDE]), 0) + space();
    for (const variant of [text, text, damaged(text)]) compareReading(variant);
  }
  for (let round = 0; round < 1500; round++) compareReading(numberText());
  for (const count of [127, 128, 129, 300]) {
    const fields = Array.from({ length: count }, (_, index) => `"k${index}":"š${index}"`);
    for (const text of [`[{${fields}},{${fields}}]`, `[${fields.map((field) => `{${field}}`)}]`]) {
      for (const variant of [text, text.slice(0, -1), text.replace(/]$/, ",]")]) compareReading(variant);
    }
  }
  // Slices, whose text goes on in their parent.
  for (const text of ["12", "[1]", '"ab"', '"a\\n"', "true", "1 x", '"š"']) compareReading((" ".repeat(1100) + text).slice(0, -1));
  for (const value of unusualValues()) for (const holder of [value, [value], { a: value, b: 1 }]) compareWriting(holder);
  const [changed, untouched] = JSON.parse('[{"a":1,"b":2},{"a":3,"b":4}]');
  delete changed.a;
  Object.freeze(untouched);
  compareWriting([changed, untouched, Object.assign(JSON.parse('{"a":5,"b":6}'), { a: 7 })]);
  return { differences, checksum };
}
