// What the generated functions use, and the `main` that calls them.
/* oxlint-disable no-unused-vars, prefer-const, no-extend-native, no-sparse-arrays */

// Without a prototype, since functions put setters on that of arrays.
const bareArray = () => Object.setPrototypeOf([], null);
let trace = bareArray();
let made = bareArray();
const functions = [];
let shared, helper;

function note(value) {
  if (trace.length < 400) trace[trace.length] = value;
  return value;
}

/** Acts as a number, and tells when it is asked for one. */
class Num {
  constructor(value, effect) {
    this.value = value;
    this.effect = effect;
    if (made.length < 20) made[made.length] = new WeakRef(this);
  }
  valueOf() {
    this.effect?.();
    return note(this.value);
  }
}

/** QuickJS frees an object with its last reference, so this shows leaks and late frees. */
function alive() {
  let count = 0;
  for (let i = 0; i < made.length; i++) if (made[i].deref()) count++;
  return count;
}

class Point {
  #hidden = 1;
  constructor(x, y = 2) {
    this.x = x;
    this.y = y;
  }
  get hidden() {
    return this.#hidden++;
  }
  move(by) {
    return (this.x += by);
  }
}

class Shifted extends Point {
  z = 0.5;
  move(by = 1) {
    return super.move(by) + this.z;
  }
}

function Plain(x) {
  if (x > 5) this.y = x;
  this.x = x;
  if (x === 3) return new Point(-0);
}
Plain.prototype = { y: 7, move: (by) => by };

class List extends Array {}

const watched = (target) =>
  new Proxy(target, {
    get: (object, key) => object[note(key)],
    set: (object, key, value) => Reflect.set(object, note(key), value),
  });

const accessors = {
  get() {
    return note(5);
  },
  set(value) {
    note(value);
  },
  configurable: true,
};

function* counting(count) {
  try {
    for (let i = 0; i < count; i++) yield i;
  } finally {
    note("closed");
  }
}

const optional = (first = note("default"), second = first, ...rest) => first - second + rest.length;
const recur = (depth, value) => (depth > 0 ? recur(depth - 1, value) + 1 : value);
const sloppy = new Function("a", "b", "arguments[0] = b; b = 3; return a - arguments[1] + (this === globalThis);");

function overwrite(first, second) {
  first = new Num(6);
  second++;
  return first - second;
}

function fail(value) {
  throw new RangeError(typeof value);
}

const EDGES = [0, -0, 1, -1, 2 ** 31 - 1, -(2 ** 31), 2 ** 31, 2 ** 32, 46341, 2 ** 53, 0.5, -1.5, NaN, Infinity, 7];
const OTHERS = ["", "3", "é", "a😀", null, undefined, true, 5n, -(2n ** 63n), Symbol.iterator, 2, 0.25, [4], {}];

const OBJECTS = [
  () => new Point(1),
  () => new Point(2 ** 31 - 2, 0.5),
  () => new Shifted(3),
  () => new Plain(4),
  () => ({ y: 1, move: optional, x: -2 }),
  () => Object.create(new Point(5)),
  () => Object.defineProperty(new Point(6), "x", accessors),
  () => watched(new Plain(8)),
];

const ARRAYS = [
  () => [1, 2, 3, 4, 5],
  () => [0.5, -0, 2 ** 31 - 1, 3],
  () => [1, , 3, undefined, 5],
  () => List.of(3, 1, 2),
  () => [new Num(1), 2, new Num(3)],
  () => watched([1, 2, 3]),
  () => [],
];

const TYPED = [Int32Array, Float64Array, Uint8Array, Uint32Array, Uint8ClampedArray, Float32Array, Int16Array];

/** Numbers that change their type now and then. The first rounds are tame, so that caches fill before they miss. */
function numbersFor(round) {
  if (round < 3) return [round + 2, 3 - round * 2];
  if (round < 13) return [EDGES[(round * 7) % EDGES.length], EDGES[(round * 4 + 1) % EDGES.length]];
  return [[2, null], [new Num(2), 1.5], [true]][round - 13];
}

const ORIGINALS = [Math, Point.prototype, Shifted.prototype, Plain.prototype].map((object) => [
  object,
  Object.getOwnPropertyDescriptors(object),
]);
const OWN_MATH = Math;
const { push, [Symbol.iterator]: values } = Array.prototype;
const { charCodeAt } = String.prototype;
const arrayIterator = Object.getPrototypeOf([].values());
const { next } = arrayIterator;

/** Undoes what a function may have rebound. */
function restore() {
  globalThis.Math = OWN_MATH;
  Object.setPrototypeOf(Shifted.prototype, Point.prototype);
  Array.prototype.push = push;
  Array.prototype[Symbol.iterator] = values;
  String.prototype.charCodeAt = charCodeAt;
  arrayIterator.next = next;
  delete arrayIterator.return;
  delete Array.prototype[1];
  delete Point.prototype.x;
  delete Plain.prototype.x;
  for (const [object, properties] of ORIGINALS) Object.defineProperties(object, properties);
  Object.defineProperty(globalThis, "ambient", { value: 1, writable: true, configurable: true });
  shared = 1;
  helper = (first, second) => first - second;
}

function show(value, depth = 0) {
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "number") return String(value);
  if (value instanceof Error) return `${value.name}: ${value.message} ${value.stack}`;
  if (typeof value !== "object" || value === null) return `${typeof value} ${String(value)}`;
  if (depth > 2) return "…";
  return `{${Object.entries(value).map((entry) => `${entry[0]}: ${show(entry[1], depth + 1)}`)}}`;
}

async function call(generated, round) {
  const tame = round < 3 ? 0 : round;
  const object = OBJECTS[tame % OBJECTS.length]();
  const array = ARRAYS[tame % ARRAYS.length]();
  let result;
  try {
    result = await generated(object, array, new TYPED[tame % TYPED.length](5), ...numbersFor(round));
    if (typeof result?.next === "function") {
      let step;
      for (let sent = 0; sent < 300 && !(step = result.next(sent)).done; sent++) {
        note(step.value);
        if (sent === 2 && round % 4 === 3) note(result.throw(new Error("thrown in")));
      }
      result = [step, result.return(0)];
    }
  } catch (error) {
    result = error;
  }
  restore();
  return `${show(result)} | ${show(object)} | ${show(array)} | ${Array.from(trace, (each) => show(each))}`;
}

export async function main() {
  const lines = [];
  restore();
  for (const generated of functions) {
    for (let round = 0; round < 16; round++) {
      made = bareArray();
      const line = await call(generated, round);
      trace = bareArray();
      // A string that was cut can end in half of a surrogate pair, which a result may hold only as an escape.
      lines.push(JSON.stringify(`${generated.name} ${round}: ${line} | ${alive()} alive`));
    }
  }
  return lines;
}
