// After `local -n list=$1`, just-bash would take `list` itself for the array.

import { running } from "./arithmetic.js";

/** @param {string} name */
function followed(name) {
  const { namerefs, env } = /** @type {Record<string, any>} */ (running.state);
  // References may form a circle.
  for (let left = namerefs?.size; left > 0 && namerefs.has(name) && env.get(name); left--) name = env.get(name);
  return name;
}

/** The name at the start of the field is looked up at each read. @param {Shell.Node} node @param {string} field */
function follow(node, field) {
  const [, name, rest] = /^(\w*)(.*)/s.exec(node[field]) ?? [];
  Object.defineProperty(node, field, { get: () => followed(name) + rest });
}

/** @param {Shell.Node} node */
export function followReferences(node) {
  if (node.type === "Assignment" && node.array) follow(node, "name");
  else if (node.type === "ParameterExpansion" && /^\w+\[/.test(node.parameter)) follow(node, "parameter");
  else if (node.type === "ArrayKeys" || node.type === "ArithArrayElement") follow(node, "array");
}
