// Reading and making just-bash's syntax trees.

/** just-bash's, once there is a shell. */
export const parser = { parse: (/** @type {string} */ _source) => /** @type {Shell.Node} */ ({}) };

/**
 * Calls `visit` on each node, parents first.
 * @param {any} node @param {(node: Shell.Node, parents: Shell.Node[]) => void} visit @param {Shell.Node[]} parents
 */
export function walk(node, visit, parents = []) {
  const isNode = typeof node.type === "string";
  if (isNode) {
    visit(node, parents);
    parents.push(node);
  }
  for (const child of Object.values(node)) if (typeof child === "object" && child !== null) walk(child, visit, parents);
  if (isNode) parents.pop();
}

/**
 * The text of a word in which nothing is expanded.
 * @param {Shell.Node | null | undefined} word @returns {string | undefined}
 */
export function literal(word) {
  if (!word) return undefined;
  if (["Literal", "SingleQuoted", "Escaped"].includes(word.type)) return word.value;
  if (word.type !== "Word" && word.type !== "DoubleQuoted") return undefined;
  const parts = word.parts.map(literal);
  return parts.includes(undefined) ? undefined : parts.join("");
}

/** @param {string} value */
export const quoted = (value) => ({ type: "Word", parts: [{ type: "SingleQuoted", value }] });

/** @param {string} name @param {Shell.Node[]} args */
export const commandOf = (name, args) => ({
  type: "SimpleCommand",
  name: quoted(name),
  args,
  assignments: [],
  redirections: [],
});

/** @param {Shell.Node} command */
export const statementOf = (command) => ({
  type: "Statement",
  pipelines: [{ type: "Pipeline", commands: [command], negated: false }],
  operators: [],
  background: false,
});

/** @param {string} code */
export const scriptOf = (code) => ({ type: "Script", statements: [statementOf(commandOf("eval", [quoted(code)]))] });
