// Each built-in beside a form of the same question that the glue leaves to the engine.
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

const show = (value) => JSON.stringify(value);

function compareStrings() {
  const text = some(pick([3, 50, 600]), () => pick(["a", "a", "b", "Z", "@", "[", "`", "{", ",", "\0"])) + pick(["", "", "é"]);
  const part = pick(["a", ",", "\0"]) + some(pick([1, 3]), () => pick(["a", "a", "b"]));
  const from = below(text.length + 2);
  compare([text, part], show(text.split(part)), show(text.split(part, -1)));
  compare([text, part, from], show(text.indexOf(part, from)), show(`${text}š`.indexOf(part, from)));
  compare(text, text.toLowerCase(), `${text}š`.toLowerCase().slice(0, -1));
  compare(text, text.toUpperCase(), `${text}š`.toUpperCase().slice(0, -1));
  const number = below(3) === 0 ? -(2 ** 31) : below(10 ** below(10)) - 5;
  compare([text, number], show([text + number + part + part, number + text, [...text]]), show([[text, number, part, part].join(""), [number, text].join(""), text.split("")]));
  const other = text.slice(0, from) + pick(["", "a", "é"]) + text.slice(from + below(2));
  const order = (left, right) => show([left === right, left < right, new Set([left, right]).size]);
  compare([text, other], order(text, other), order(`š${text}`, `š${other}`));
}

function compareNumbers() {
  const digits = (most) => some(most, () => below(10));
  const text = pick(["", "-"]) + below(10) + digits(pick([2, 16])) + pick(["", ".", `.${digits(pick([3, 16]))}`]);
  const signed = (number) => show([number, 1 / number > 0]);
  compare(text, signed(Number(text)), signed(Number(`${text}e0`)));
  compare(text, signed(parseFloat(`${text}x`)), signed(Number(`${text}e0`)));
  compare(text, signed(parseInt(text.slice(0, 15))), signed(Math.trunc(Number(`${text.slice(0, 15)}e0`))));
  const number = Number(text) * pick([1, 1, 1e-3, 1e-6, 0.1]) + pick([0, 0, 0, 0.5, 0.125]);
  const significant = (written) => written.replace(/e.*|[-.]/g, "").replace(/^0+|0+$/g, "");
  compare(text, significant(String(number)), significant(number.toExponential()));
  compare(text, show([Math.trunc(number) % pick([7, 2 ** 40, -3, 0.5]), String(number), number.toFixed(below(5)), 2 ** (below(75) - 20)]));
}

function compareObjects() {
  const object = pick([() => ({}), () => ({}), () => Object.create(null), () => Object.create({ z: 1 })])();
  for (const key of several(6, () => pick(["a", "b", "c", "d", "e", "1", "4294967294", Symbol.iterator]))) object[key] = below(9);
  const change = pick([String, Object.freeze, (it) => delete it.b, (it) => Object.defineProperty(it, "a", { enumerable: false })]);
  if (change !== String && below(2) === 0) change(object);
  const listings = (it) => {
    const copy = { ...it };
    copy.a = copy.f = 1;
    return show([Object.keys(it), Object.values(it), Object.entries(it), copy, Object.assign({}, it), Reflect.ownKeys(copy).length, it]);
  };
  compare(show(object), listings(object), listings(new Proxy(object, {})));
}

function compareArrays() {
  const array = several(pick([3, 80]), () => below(9));
  if (below(4) === 0) delete array[below(4)];
  const results = (it) => show([it.map((item) => item + 1), it.filter((item) => item > 3), it.slice(1), [...it], Array.from(it), [...new Set(it)]]);
  compare(show(array), results(array), results(new Proxy(array, {})));
  const [start, end] = [0, 0].map(() => pick([undefined, below(12) - 6, below(100) - 50, 1.5]));
  compare(show([array, start, end]), show(array.slice(start, end)), show(new Proxy(array, {}).slice(start, end)));
  const longer = (length) => Object.assign(array.slice(), { length });
  const length = below(90);
  compare(show([array, length]), show(longer(length).fill("x")), show(longer(length).fill("x", 0)));
  const keys = several(8, () => pick([1, 0.5 * 2, 0, -0, NaN, 0 / 0, "1", `${below(3)}a`, 2 ** 31, 1n, null, array]));
  compare("keys", show(new Set(keys).size), show(keys.filter((key, index) => !keys.slice(0, index).includes(key)).length));
}

function compareChangedBuiltIns() {
  compare("setter", show(Object.assign({}, JSON.parse('{"__proto__":{"a":1}}')).a));
  const growing = [1];
  for (const item of growing) if (item < 4) growing.push(item + 1);
  compare("growing", show(growing));
  class Other extends Array {}
  for (const [owner, key] of [[Array, Symbol.species], [Array.prototype, "constructor"]]) {
    const before = Object.getOwnPropertyDescriptor(owner, key);
    Object.defineProperty(owner, key, { value: key === "constructor" ? { [Symbol.species]: Other } : Other });
    const isOther = [1].map(String) instanceof Other;
    Object.defineProperty(owner, key, before);
    compare(String(key), show(isOther), "true");
  }
}

export function main() {
  compareChangedBuiltIns();
  for (let round = 0; round < 1500; round++) {
    compareStrings();
    compareNumbers();
    compareObjects();
    compareArrays();
  }
  return { differences, checksum };
}
