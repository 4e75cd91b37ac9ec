const read = (object) => object.size;
const write = (object, size) => {
  object.size = size;
  return object;
};
const item = (list, index) => list[index];

function attempt(action) {
  try {
    return action();
  } catch (error) {
    return error.name;
  }
}

class Base {
  #secret;
  constructor(secret) {
    this.#secret = secret;
  }
  name() {
    return "base";
  }
  static reveal(object) {
    return object.#secret;
  }
}
class Middle extends Base {}
class Leaf extends Middle {}

function changedShapes() {
  const object = { first: 1, size: 2 };
  const seen = [read(object), read(object)];
  delete object.first;
  seen.push(read(object));
  Object.defineProperty(object, "size", { get: () => "getter", configurable: true });
  seen.push(read(object));
  delete object.size;
  seen.push(read(object) ?? "absent");
  Object.setPrototypeOf(object, { size: "inherited" });
  return [...seen, read(object), read(new Proxy({}, { get: () => "trapped" })), read(Object.create(null)) ?? "bare"];
}

function changedPrototypes() {
  const leaf = new Leaf(1);
  const name = () => leaf.name();
  const seen = [name(), name()];
  Middle.prototype.name = () => "middle";
  seen.push(name());
  Middle.prototype.name = () => "replaced";
  seen.push(name());
  delete Middle.prototype.name;
  return [...seen, name(), Base.reveal(leaf), attempt(() => Base.reveal({}))];
}

function guardedWrites() {
  const prototype = {};
  const seen = [1, 2, 3].map((size) => write(Object.create(prototype), size).size);
  seen.push(attempt(() => write(Object.preventExtensions(Object.create(prototype)), 4)));
  Object.defineProperty(prototype, "size", {
    set(size) {
      seen.push(`set ${size}`);
    },
  });
  write(Object.create(prototype), 5);
  const own = write(write({ size: 0 }, 6), 7);
  return [...seen, attempt(() => write(Object.freeze(own), 8)), own.size];
}

function changedArrays() {
  const list = [1, 2, 3];
  const seen = [];
  for (const value of list) {
    seen.push(value);
    if (value === 1) list.push(4);
    if (value === 2) delete list[2];
    if (value === 4) list.length = 0;
  }
  return [...seen, item([1], -1), item([1], 0.5), item([1], -0), item("é€", 1), item("ab", 2)].map(String);
}

function typedArrays() {
  const classes = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array, Float32Array];
  return classes.map((Class) => {
    const array = new Class(2);
    array[0] = -70000.7;
    array[1] = "300";
    array[2] = 1;
    return `${array[0]} ${array[1]} ${array[2]}`;
  });
}

let held = {
  get size() {
    held = null;
    return [this.other].concat("kept");
  },
  other: "other",
};

export function main() {
  return [changedShapes(), changedPrototypes(), guardedWrites(), changedArrays(), typedArrays(), held.size];
}
