// A Bash step, on just-bash.

import { warn } from "../core/abi.js";
import { stepError } from "../core/errors.js";
import { exitError, exportedVariables, positionalArguments, result, WORKING_FOLDER } from "./contract.js";
import { ending, located, position } from "./ending.js";
import { files, programs } from "./files.js";
import "./globals.js";
import { hookInterpreter } from "./interpreter.js";
import { writeLog } from "./output.js";
import { numberLines } from "./prepare.js";
import { refusals } from "./programs/curl.js";
import { installPrograms } from "./programs/index.js";
import { positionalVariables } from "./programs/launchers.js";
import { lacks } from "./review.js";
import { parser, walk } from "./tree.js";

const CRLF = "its lines end in CRLF, which stepbox reads as LF but Bash on a Windmill worker does not; save it with LF";
/** just-bash takes no `Infinity`, and passes some of its limits on as 32 bits. No sandbox gets as far as these. */
const [MAX_SIZE, MAX_TOTAL] = [2 ** 31 - 2, 2 ** 48];
const TOTALS = /^max(WorkUnits|CommandCount|InputBytes|OutputSize)$/;

/** `transform` alone would write the tree out again, which can fail. @param {any} shell @param {string} source */
function treeOf(shell, source) {
  let tree = /** @type {Shell.Node} */ ({});
  const take = (/** @type {Shell.Node} */ { ast }) => ((tree = ast), { ast: { type: "Script", statements: [] } });
  shell.transformPlugins.push({ name: "take", transform: take });
  try {
    shell.transform(source);
    return tree;
  } finally {
    shell.transformPlugins.pop();
  }
}

/** Fuel, memory and the timeout are the limits. @param {any} Bash @param {Record<string, string>} env */
function makeShell(Bash, env) {
  const shell = new Bash({ fs: files, cwd: WORKING_FOLDER, env, defenseInDepth: false });
  for (const name of Object.keys(shell.limits)) shell.limits[name] = TOTALS.test(name) ? MAX_TOTAL : MAX_SIZE;
  // Or it would start a timer for each program.
  shell.limits.maxExecutionTimeMs = Infinity;
  parser.parse = (source) => treeOf(shell, source);
  installPrograms(shell.commands);
  for (const name of shell.commands.keys()) programs.add(name);
  return shell;
}

/** @param {string} source @returns {{tree: Shell.Node} | {line: number, column: number, message: string}} */
function parse(source) {
  let tree;
  try {
    tree = parser.parse(source);
  } catch (/** @type {any} */ error) {
    if (typeof error.line !== "number") throw error;
    return {
      line: error.line,
      column: error.column,
      message: error.message.replace(/^(Parse error at|line) [\d:]+ /, ""),
    };
  }
  numberLines(tree, source);
  let deferred;
  walk(tree, ({ deferredError, ownLine, terminated, delimiter }, parents) => {
    if (deferredError) deferred ??= { line: ownLine, column: 1, message: deferredError.message };
    if (terminated !== false) return;
    const line = parents.findLast((parent) => parent.ownLine)?.ownLine;
    deferred ??= { line, column: 1, message: `the here-document has no line that is exactly \`${delimiter}\`` };
  });
  return deferred ?? { tree };
}

/** @param {any} Bash @param {Shell.Script} script */
async function run(Bash, { path, source, parameters }) {
  position.path = path;
  const args = positionalArguments(parameters);
  const shell = makeShell(Bash, exportedVariables());
  if (source.includes("\r\n")) warn(`${path}: ${CRLF}`);
  const parsed = parse(source.replaceAll("\r\n", "\n"));
  if (!("tree" in parsed)) {
    const message = `${path}:${parsed.line}:${parsed.column}: ${parsed.message}`;
    throw stepError({ kind: "syntax", name: "SyntaxError", message });
  }
  // The tree is at hand, so only a placeholder is parsed again.
  shell.registerTransformPlugin({
    name: "step",
    transform: () => (shell.transformPlugins.pop(), { ast: parsed.tree }),
  });
  hookInterpreter();
  shell.state.options.errexit = true;
  const { stdout, stderr, exitCode } = await Promise.race([
    ending.promise,
    shell.exec(":", { env: positionalVariables("./main.sh", args) }),
  ]);
  writeLog(stdout);
  writeLog(stderr);
  if (exitCode !== 0) throw exitError(located(`the script exited with status ${exitCode}`), exitCode, refusals.last);
  if (refusals.first) warn(`the script went on after curl was refused: ${refusals.first.message}`);
  return result();
}

/** What will not work, found without running anything. @param {any} Bash @param {Shell.Script} script */
function review(Bash, { source }) {
  makeShell(Bash, {});
  const parsed = parse(source.replaceAll("\r\n", "\n"));
  if (!("tree" in parsed)) return [{ ...parsed, is_error: true }];
  const problems = [...(source.includes("\r\n") ? [{ line: 1, message: CRLF }] : []), ...lacks(parsed.tree)];
  return problems.map((problem) => ({ ...problem, is_error: false }));
}

/** @param {any} Bash The class of just-bash. */
export default (Bash) => ({
  run: (/** @type {Shell.Script} */ script) => withoutStack(() => run(Bash, script)),
  review: (/** @type {Shell.Script} */ script) => review(Bash, script),
});

/** JavaScript's frames say nothing about the script. @param {() => Promise<unknown>} action */
const withoutStack = (action) =>
  action().catch((error) => {
    throw Object.assign(error, { stack: "" });
  });
