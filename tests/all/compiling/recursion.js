// Recurs without end by each route, and gives the error and the depth at which it came.

let depth;

class Nested {
  constructor() {
    depth++;
    this.inner = new Nested();
  }
}

const routes = {
  plain: () => routes.plain(depth++) + 1,
  wide(a = 1, b = 2.5, c = 3) {
    const [d, e, f, g] = [a * b, b * c, a + c, depth++];
    for (let i = 0; i < 2; i++) a += d * e - f * g;
    return d + (e + (f + (g + routes.wide(a % 7, b, c))));
  },
  construct: () => new Nested(),
  callback: () => [depth++].map(routes.callback),
  getter: () => looped.next,
  spread: (...rest) => routes.spread(depth++, ...rest.slice(0, 1)),
  generator: () => [...delegate()],
};

const looped = {
  get next() {
    depth++;
    return this.next;
  },
};

function* delegate() {
  depth++;
  yield* delegate();
}

export function main() {
  return Object.entries(routes).map(([name, recur]) => {
    depth = 0;
    try {
      return recur();
    } catch (error) {
      return [name, String(error), depth];
    }
  });
}
