function failAt(index, bad) {
  if (index === bad) throw new RangeError(`at ${index}`);
  return index;
}

function caught() {
  const seen = [];
  for (const index of [0, 1, 2, 3]) {
    try {
      seen.push(10 + failAt(index, 1));
      if (index === 2) continue;
    } catch (error) {
      seen.push(error.message);
    } finally {
      seen.push("finally");
    }
  }
  return seen;
}

function tooEarly() {
  const seen = [];
  for (let round = 0; round < 2; round++) {
    try {
      seen.push(late);
    } catch (error) {
      seen.push(error.name);
    }
    const late = round;
  }
  return seen;
}

function closures() {
  const getters = [];
  for (let i = 0; i < 3; i++) getters.push(() => i);
  return getters.map((get) => get());
}

function* sums(rows) {
  for (const row of rows) {
    let total = 0;
    for (const cell of row) total += cell;
    yield total;
  }
}

function replacing(list, other = "default", ...rest) {
  list = [list, other];
  return [list, rest, arguments.length];
}

function lineOfThrow() {
  try {
    for (let i = 0; ; i++) failAt(i, 3);
  } catch (error) {
    return error.stack.match(/:\d+(?=:\d+\)?$)/gm).slice(0, 2);
  }
}

const depth = (n) => (n === 0 ? 0 : 1 + depth(n - 1));

function depthThroughFinally(n) {
  try {
    if (n === 0) return 0;
  } finally {
    n--;
  }
  return 1 + depthThroughFinally(n);
}

function endless() {
  try {
    return depth(-1);
  } catch (error) {
    return error.name;
  }
}

export async function main() {
  let awaited = 0;
  for (const total of sums([[1, 2], [0.5], []])) {
    awaited += await total;
    for (let i = 0; i < 3; i++) awaited *= 2;
  }
  return {
    caught: caught(),
    tooEarly: tooEarly(),
    closures: closures(),
    awaited,
    arguments: [replacing(1), replacing("a", {}, 3)],
    lines: lineOfThrow(),
    recursion: [depth(5000), depthThroughFinally(5000), endless(), depth(5000)],
  };
}
