// Each use gets an object that nothing else holds, and QuickJS frees it with its last reference.

const pass = (value) => value;
const ignore = () => 0;
function overwrite(value, other) {
  value = other;
  return typeof value;
}
function fail(value) {
  throw new Error(typeof value);
}
class Box {
  #hidden;
  constructor(value) {
    this.value = value;
    this.#hidden = value;
  }
  get hidden() {
    return this.#hidden;
  }
}
class Crate extends Box {}
function nest(value, depth) {
  return depth === 0 ? value : nest(value, depth - 1);
}

const uses = {
  call: (make) => ignore(pass(make()), make()),
  overwritten: (make) => overwrite(1, make()) + overwrite(make()),
  recursion: (make) => nest(make(), 3),
  construct: (make) => new Crate(make()).hidden && new Box(make()).value,
  literal: (make) => ({ first: make(), second: [make(), ...pass([make()])] }).first,
  operator: (make) => [make() + 1, make() * 2, make() < make(), make() === make(), make() === null, -make(), !make()],
  key: (make) => [[1][make()], make()[0], make().length, make() instanceof Box, typeof make()],
  math: (make) => Math.max(make(), 1) + Math.floor(make()),
  choice: (make) => (make() ?? make()) && (make() ? make() : 0),
  pattern(make) {
    let [first, second] = [make(), make(), make()];
    [first, second] = [second, first];
    const { absent = make(), ...rest } = { key: make() };
    return [first, absent, rest];
  },
  stores(make) {
    const list = [make()];
    const box = new Box(make());
    list[0] = list[1] = box.value = box.added = make();
    list.push(make());
    new Float64Array(1)[0] = make();
  },
  loops(make) {
    let kept = make();
    for (let round = 0; round < 3; round++) {
      for (const item of [make(), make()]) {
        kept = item;
        if (round === 1) break;
        if (round === 2) return kept;
      }
    }
  },
  closure(make) {
    let captured = make();
    const replace = () => (captured = make());
    return [captured, replace(), captured];
  },
  thrown(make) {
    const held = make();
    try {
      for (const item of [make()]) pass(held, make(), item, fail(make()));
    } catch {
      return held;
    }
  },
  missing(make) {
    try {
      pass(make(), make().absent.deeper);
    } catch {
      make().absent?.(make());
    }
  },
};

export function main() {
  const leaks = [];
  for (const [name, use] of Object.entries(uses)) {
    const made = [];
    const make = () => {
      const object = {};
      made.push(new WeakRef(object));
      return object;
    };
    // The later rounds run the code that makes no guesses.
    for (let round = 0; round < 3; round++) use(make);
    if (made.some((reference) => reference.deref())) leaks.push(name);
  }
  return { uses: Object.keys(uses).length, leaks };
}
