const floor = (x) => Math.floor(x);
const append = (list, item) => list.push(item);
const code = (text) => text.charCodeAt(0);
const setting = () => (typeof level === "undefined" ? "none" : level);
const first = ([item]) => item;
const length = (array) => array.length;

function sum(items) {
  let total = 0;
  for (const item of items) total += item;
  return total;
}

// What `probe` gives before, while and after the property is replaced.
function around(owner, name, replacement, probe) {
  const original = Object.getOwnPropertyDescriptor(owner, name);
  const before = [probe(), probe()].pop();
  Object.defineProperty(owner, name, { configurable: true, ...replacement });
  const during = probe();
  if (original) Object.defineProperty(owner, name, original);
  else delete owner[name];
  return [before, during, probe()];
}

let callee = () => {
  callee = () => "second";
  return "first";
};
const call = () => callee();

export function main() {
  const arrayIterators = Object.getPrototypeOf([].values());
  let closed = 0;
  const close = function () {
    closed = this.next().value;
    return {};
  };
  return {
    function: around(Math, "floor", { value: () => "mine" }, () => floor(1.5)),
    math: around(globalThis, "Math", { value: { floor: () => "other" } }, () => floor(2.5)),
    push: around(Array.prototype, "push", { value: () => "pushed" }, () => append([1], 2)),
    charCodeAt: around(String.prototype, "charCodeAt", { value: () => -1 }, () => code("a")),
    global: around(globalThis, "level", { value: 3 }, setting),
    iterator: around(Array.prototype, Symbol.iterator, { value: () => new Set().add(9).values() }, () => sum([1, 2])),
    next: around(arrayIterators, "next", { value: () => ({ done: true }) }, () => sum([1, 2])),
    return: around(arrayIterators, "return", { value: close }, () => first([1, 2]) + closed),
    length: around(Object.getPrototypeOf(Int8Array.prototype), "length", { get: () => 7 }, () => length(new Int8Array(2))),
    callee: [call(), call()],
  };
}
