// Changes a syntax tree so that just-bash runs it as Bash would.

import { checkArithmetic } from "./arithmetic.js";
import { expandBeforeParsing, hasExpansions, parseArithmetic } from "./arithmetic-text.js";
import { followReferences } from "./references.js";
import { literal, statementOf, walk } from "./tree.js";

/** just-bash drops the rest. */
const MAX_BRACE_WORDS = 10_000;

/** Our own kind of command: the statements of a shell of their own, with its traps. @param {Shell.Node[]} body */
export const shellOf = (body, keepsErrexit = true) => ({ type: "Shell", body, keepsErrexit, redirections: [] });

/** @param {Shell.Node[]} body */
export const subshellOf = (body, keepsErrexit = true) => ({
  type: "Subshell",
  body: [statementOf(shellOf(body, keepsErrexit))],
  redirections: [],
});

/**
 * Gives each command its `ownLine` in `source`. just-bash counts lines anew in each substitution.
 * @param {Shell.Node} script @param {string} source
 */
export function numberLines(script, source) {
  const starts = [0, ...Array.from(source.matchAll(/\n/g), ({ index }) => index + 1)];
  let [offset, line] = [0, 1];
  walk(script, (node, parents) => {
    if (node.type !== "Statement" && node.line === undefined) return;
    if (node.type === "Statement") {
      const found = node.sourceText ? source.indexOf(node.sourceText, offset) : -1;
      offset = found < 0 ? offset : found + 1;
      while (starts[line] < offset) line++;
    } else if (!parents.some(({ type }) => type.endsWith("Substitution"))) {
      line = node.line;
      offset = Math.max(offset, starts[line - 1] ?? 0);
    }
    node.ownLine = line;
    if (node.line !== undefined) node.line = line;
  });
}

/** @param {Shell.Node} statement */
function prepareStatement(statement) {
  const { pipelines, background } = statement;
  for (const pipeline of pipelines) {
    pipeline.isTested = pipeline.negated || pipeline !== pipelines.at(-1);
    pipeline.trapsErrors = !pipeline.isTested;
    if (pipeline.commands.length > 1) pipeline.commands = pipeline.commands.map(stageOf, pipeline);
  }
  if (background) {
    const job = { type: "Job", subshell: subshellOf([{ ...statement, background: false }]), redirections: [] };
    Object.assign(statement, statementOf(job));
  }
}

/** @this {Shell.Node} The pipeline. @param {Shell.Node} command @param {number} position */
function stageOf(command, position) {
  const isLast = position === this.commands.length - 1;
  // just-bash gives these no input.
  const stage = ["If", "For", "CStyleFor", "Case"].includes(command.type)
    ? subshellOf([statementOf(command)])
    : command;
  return isLast ? stage : Object.assign(stage, { pipes: this.pipeStderr?.[position] ? "both" : "stdout" });
}

/** just-bash reads `((a<=1))` as `((a < =1))`. @param {Shell.Node} command */
function rejoinComparisons(command) {
  const text = command.expression.originalText ?? "";
  if (!/[<>] =/.test(text)) return;
  command.expression = parseArithmetic(text.replace(/([<>]) =/g, "$1="));
}

/** @param {Shell.Node} script */
export function prepare(script) {
  /** @type {Shell.Node[]} */
  const nodes = [];
  walk(script, (node) => {
    followReferences(node);
    if (node.type === "ArithmeticCommand") rejoinComparisons(node);
    if (hasExpansions(node)) expandBeforeParsing(node, prepare);
    else nodes.push(node);
  });
  for (const node of nodes.reverse()) {
    if (node.type === "Script") node.isPrepared = true;
    else if (node.type === "Statement") prepareStatement(node);
    else if (node.type === "Subshell") node.body = [statementOf(shellOf(node.body))];
    else if (node.type.startsWith("Arith")) checkArithmetic(node);
    else if (node.type === "SimpleCommand" || node.type === "For") prepareWords(node);
  }
}

/** @param {Shell.Node} command */
function prepareWords(command) {
  if (command.name && literal(command.name) === undefined && !isBracket(command.name)) {
    // just-bash would not split `$command` into words, but it takes the first argument for an empty name.
    command.args.unshift(command.name);
    command.name = { type: "Word", parts: [] };
  }
  /** @type {Shell.Node[]} */
  const words = [
    ...(command.args ?? command.words ?? []),
    ...(command.assignments ?? []).flatMap((/** @type {Shell.Node} */ it) => it.array ?? []),
  ];
  command.isExec = literal(command.name) === "exec";
  const isProcess = (/** @type {Shell.Node} */ { target }) => target.parts?.[0]?.direction === "output";
  if (command.isExec && command.redirections.some(isProcess)) command.lacks = "`exec` into a process substitution";
  if (words.some(changesCaseOfArray)) command.lacks = "changing the case of a whole array";
  command.hasFolderPatterns = words.some(isFolderPattern);
  if (words.some((word) => expansionCount(word) > MAX_BRACE_WORDS))
    command.lacks = `a brace expansion into more than ${MAX_BRACE_WORDS} words`;
}

/** just-bash joins the elements first. @param {Shell.Node} part A word, or a part of one. @returns {boolean} */
const changesCaseOfArray = ({ parts, parameter, operation }) =>
  parts?.some(changesCaseOfArray) ??
  (operation?.type === "CaseModification" && (operation.all ? /@\]?$/ : /[@*]\]?$/).test(parameter));

/** Such as `logs/*` with a slash after it, which just-bash matches against files too. @param {Shell.Node} word */
export const isFolderPattern = ({ parts }) =>
  parts.some((/** @type {Shell.Node} */ part) => part.type === "Glob") &&
  parts.at(-1).type === "Literal" &&
  parts.at(-1).value.endsWith("/");

/** @param {Shell.Node} word @returns {number} */
function expansionCount({ parts }) {
  const sizeOf = (/** @type {Shell.Node} */ { type, word, start, end, step }) =>
    type === "Word" ? expansionCount(word) : Math.floor(Math.abs((end - start) / (step || 1)) + 1) || 1;
  let count = 1;
  for (const { items } of parts)
    if (items)
      count *= items.reduce((/** @type {number} */ sum, /** @type {Shell.Node} */ item) => sum + sizeOf(item), 0);
  return count;
}

/** @param {Shell.Node} name */
const isBracket = ({ parts }) => parts.length === 1 && parts[0].pattern === "[";
