// Finds the programs that a script runs and the shell lacks.

import { BUILTINS } from "./builtins.js";
import { Lack, lacking } from "./ending.js";
import { programs } from "./files.js";
import { parseCurlOptions } from "./programs/curl-options.js";
import { literal, walk } from "./tree.js";

const OWN_BUILTINS = new Set(
  `: . [ break builtin cd command compgen complete compopt continue declare dirs eval exec exit export getopts hash let
   local mapfile popd pushd read readarray readonly return set shift shopt source test type typeset unset`.split(/\s+/),
);
/** The options with a value, of each command that runs another. */
const RUNNERS = new Map([
  ["command", ""],
  ["exec", "a"],
  ["env", "uC"],
  ["nohup", ""],
  ["time", "fo"],
  ["timeout", "ks"],
  ["xargs", "ILPnds"],
]);

/** @param {Shell.Node} command @returns {(string | undefined)[]} */
const wordsOf = ({ name, args }) => [name, ...args].map(literal);

/** @param {(string | undefined)[]} words */
const isProbe = ([name, option]) =>
  ["which", "type", "hash"].includes(name ?? "") || (name === "command" && /^-p?[vV]/.test(option ?? ""));

/**
 * The words of the command that runs in the end.
 * @param {(string | undefined)[]} words @returns {(string | undefined)[]}
 */
function unwrapped(words) {
  const valued = RUNNERS.get(words[0] ?? "");
  if (valued === undefined || isProbe(words)) return words;
  let at = 1;
  for (let word; /^-|^\w+=/.test((word = words[at] ?? "")); at++)
    if (word.length === 2 && valued.includes(word[1])) at++;
  return unwrapped(words.slice(words[0] === "timeout" ? at + 1 : at));
}

/** Whether `pipelines` succeed only where `program` exists. @param {Shell.Node[]} pipelines @param {string} program */
const probes = (pipelines, program) =>
  pipelines.some(({ negated, commands: [command] }) => {
    const words = command.type === "SimpleCommand" && !negated ? wordsOf(command) : [];
    return isProbe(words) && words.includes(program);
  });

/** @param {string} program @param {Shell.Node[]} parents */
const isGuarded = (program, parents) =>
  parents.some((parent, depth) => {
    const child = parents[depth + 1];
    if (parent.type === "Statement") {
      const at = parent.pipelines.indexOf(child);
      return parent.operators[at - 1] === "&&" && probes(parent.pipelines.slice(0, at), program);
    }
    const clause = parent.clauses?.find((/** @type {Shell.Node} */ { body }) => body.includes(child));
    return clause?.condition.some((/** @type {Shell.Node} */ { pipelines }) => probes(pipelines, program));
  });

/** @param {(string | undefined)[]} args */
function curlLack(args) {
  try {
    parseCurlOptions(args.map((arg) => arg ?? "1"));
  } catch (error) {
    if (error instanceof Lack) return error.message;
  }
}

/** The first use of each. @param {Shell.Node} script */
export function lacks(script) {
  const defined = new Set();
  let takesCodeIn = false;
  walk(script, (node) => {
    if (node.type === "FunctionDef") defined.add(node.name);
    takesCodeIn ||= node.type === "SimpleCommand" && ["source", "."].includes(literal(node.name) ?? "");
  });
  /** @type {Map<string, {line: number, message: string}>} */
  const found = new Map();
  walk(script, (node, parents) => {
    if (node.type !== "SimpleCommand") return;
    const [path, ...args] = unwrapped(wordsOf(node));
    const name = path?.replace(/^(\/usr(\/local)?)?\/s?bin\//, "");
    if (!name || name.includes("/") || defined.has(name) || isGuarded(name, parents)) return;
    const isKnown = programs.has(name) || OWN_BUILTINS.has(name) || BUILTINS.has(name);
    const what = isKnown ? name === "curl" && curlLack(args) : `the program \`${name}\``;
    if (!what || found.has(what)) return;
    const doubt = takesCodeIn && !isKnown ? ", unless a file that the script sources defines it" : "";
    found.set(what, { line: node.ownLine, message: lacking(what) + doubt });
  });
  return [...found.values()];
}
