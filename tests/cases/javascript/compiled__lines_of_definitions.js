// Defining a property can run the step's code, whose stack trace then has the line of the definition.

const lines = [];
function noteLine() {
  lines.push(Number(new Error().stack.match(/(?<=at define .*:)\d+(?=:\d+\)$)/m)[0]));
}

const key = { toString: () => (noteLine(), "key") };
const parent = new Proxy(class {}, { get: (target, name) => (noteLine(), target[name]) });

function define(made) {
  made = { [key]: 1 };
  made = { [key]() {} };
  made = class extends parent {};
  return made;
}

export function main() {
  define();
  return lines;
}
