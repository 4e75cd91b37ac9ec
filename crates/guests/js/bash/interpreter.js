// Hooks into just-bash's interpreter, for what its options do not reach: the order of output, the rules of `set -e`,
// traps, jobs, and programs that are missing.

import { millisecondsSinceStart } from "../core/abi.js";
import { running } from "./arithmetic.js";
import { decodeVariables, runBuiltin } from "./builtins.js";
import { endStep, hasEnded, Lack, position, refuse } from "./ending.js";
import { capturing, currentRoutes, deliver, redirected, routed, withoutStandardOutput } from "./output.js";
import { isFolderPattern, prepare, shellOf, subshellOf } from "./prepare.js";
import {
  COLLECT,
  collected,
  exitWith,
  expandWords,
  original,
  runJob,
  runShell,
  scope,
  startShell,
  trapError,
} from "./shells.js";
import { encoded, failed, hasStrayBytes, isBytes, isUtf8, printed, withStrayBytes } from "./text.js";
import { literal, quoted } from "./tree.js";

const RUNS_IN_PLACE = new Set(["eval", "source", "."]);
const READS = new Set(["read", "mapfile", "readarray"]);
/** Their status is that of a command inside them, which has had its turn to fail the script. */
const PASSES_STATUS_ON = new Set(["If", "For", "CStyleFor", "While", "Until", "Case", "Group", "Shell"]);

/** When each running `timeout` ends. A busy script lets no timer fire. @type {Map<{abort(): void}, number>} */
export const deadlines = new Map();
/** What the next script is, if its output is not to be captured. @type {"inline" | "shell" | undefined} */
let nextScript = "shell";
/** The command that has just run ends the shell, once its output has been redirected. */
let endsShell = false;

/** `timeout` itself says nothing. @param {string} stderr */
export const withoutAbortNote = (stderr) => stderr.replace(/(bash: )?execution aborted\n?/g, "");

export const expectShell = () => void (nextScript = "shell");

/**
 * Anything but just-bash's own control flow would be swallowed further up.
 * @param {Shell.Interpreter} shell @param {any} error
 */
function rethrow(shell, error) {
  const { options, bashPid, virtualPid } = shell.ctx.state;
  if (error?.name === "ExecutionLimitError") return refuse(`going beyond a limit of just-bash (${error.message})`);
  if (error?.name === "ArithmeticError" && (options.errexit || bashPid !== virtualPid))
    return exitWith(shell, { ...error, exitCode: 1 });
  if (error?.name === "ExecutionAbortedError")
    throw deliver(Object.assign(error, { stderr: withoutAbortNote(error.stderr) }));
  if (typeof error?.stdout === "string") throw deliver(error);
  if (error?.name === "ParseException" || error?.name === "LexerError") throw error;
  return endStep(error);
}

/** @param {Shell.Node} redirection */
function opensSocket({ target }) {
  const first = target.parts?.[0];
  return /^\/dev\/(tcp|udp)\//.test((first?.parts?.[0] ?? first)?.value ?? "");
}

/** A file could not be written. @param {any} error */
function redirectionFailure(error) {
  if (error?.syscall === undefined) throw error;
  return failed(`bash: ${error.message}`);
}

/** @param {string} name @param {Shell.Result} result */
function isMissing(name, { exitCode, stderr }) {
  if (exitCode !== 127 || !stderr.startsWith(`bash: ${name}: `)) return false;
  return name.includes("/")
    ? /^(\/usr(\/local)?)?\/s?bin\/|^\/opt\//.test(name)
    : name !== "" && /: command not /.test(stderr);
}

/** @param {Shell.Interpreter} shell @param {Shell.Node} node */
async function withFoldersExpanded(shell, node) {
  const { fs, state } = shell.ctx;
  const isFolder = (/** @type {string} */ file) =>
    fs.stat(fs.resolvePath(state.cwd, file)).then(
      (/** @type {any} */ it) => it.isDirectory,
      () => false,
    );
  /** @param {Shell.Node[] | null | undefined} words */
  const expand = async (words) => {
    const all = [];
    for (const word of words ?? []) {
      if (!isFolderPattern(word)) {
        all.push(word);
        continue;
      }
      const matching = (/** @type {boolean} */ noglob) => expandWords(shell, [word], noglob);
      const folders = [];
      for (const file of await matching(state.options.noglob))
        if (await isFolder(file)) folders.push(file.replace(/\/?$/, "/"));
      all.push(...(folders.length > 0 || state.shoptOptions.nullglob ? folders : await matching(true)).map(quoted));
    }
    return words && all;
  };
  const assignments = [];
  for (const assignment of node.assignments ?? [])
    assignments.push({ ...assignment, array: await expand(assignment.array) });
  return { ...node, args: await expand(node.args), words: await expand(node.words), assignments };
}

/**
 * just-bash takes `exec 3>&1` to mean whatever the output is later, even in a substitution. While both streams are
 * the log, the standard error is the one that stays so.
 * @param {Shell.Node} exec @param {Record<string, any>} state
 */
function withLogAsStandardError(exec, { fileDescriptors }) {
  const { stdout, stderr } = currentRoutes();
  const isDuplication = (/** @type {Shell.Node} */ { operator, fd, target }) =>
    operator === ">&" && fd > 1 && literal(target) === "1";
  if (stdout !== "log" || stderr !== "log" || fileDescriptors?.has(1) || fileDescriptors?.has(2)) return exec;
  const end = exec.redirections.findIndex((/** @type {Shell.Node} */ it) => !isDuplication(it));
  const leading = exec.redirections.slice(0, end < 0 ? Infinity : end);
  const moved = leading
    .filter((/** @type {Shell.Node} */ { fd }) => fd !== 2)
    .map((/** @type {Shell.Node} */ it) => ({ ...it, target: quoted("2") }));
  return { ...exec, redirections: [...moved, ...exec.redirections.slice(leading.length)] };
}

/** @type {Shell.Interpreter & ThisType<Shell.Interpreter>} */
const hooks = {
  /** @param {Shell.Node} script */
  async executeScript(script) {
    const [kind, outerState, isNew] = [nextScript, running.state, !this.hasStarted];
    nextScript = undefined;
    this.hasStarted = true;
    if (!script.isPrepared) prepare(script);
    if (isNew) startShell(this);
    const state = (running.state = this.ctx.state);
    try {
      if (kind === "inline") return await original.executeScript.call(this, script);
      if (kind === "shell") return await runShell(this, shellOf(script.statements));
      const body = isNew ? shellOf(script.statements) : subshellOf(script.statements, scope.inheritsErrexit);
      return await withoutStandardOutput(state, () => routed(capturing(), () => this.executeCommand(body, "")));
    } finally {
      running.state = outerState;
    }
  },

  /** @param {string} file @param {string[]} args @param {string} stdin */
  async executeUserScript(file, args, stdin) {
    const [, program = "bash", option] =
      /^#!\s*(?:\S*\/env\s+)?(?:\S*\/)?(\S+)(?: +(-\w+))?/.exec(await this.ctx.fs.readFile(file)) ?? [];
    if (program !== "bash" && program !== "sh") return refuse(`the program \`${program}\``);
    return original.runCommand.call(this, "/bin/bash", [option ?? "--", file, ...args], [], stdin, true);
  },

  /** @param {Shell.Node} pipeline */
  async executePipeline(pipeline) {
    const { state } = this.ctx;
    const { inCondition, cwd, options } = state;
    const hasStages = pipeline.commands.length > 1;
    for (const [controller, deadline] of deadlines) if (millisecondsSinceStart() >= deadline) controller.abort();
    state.inCondition ||= pipeline.isTested === true;
    if (hasStages) state.options = { ...options };
    let result;
    try {
      result = await original.executePipeline.call(this, pipeline);
      if (state.signal?.aborted) result.stderr = withoutAbortNote(result.stderr);
      deliver(result);
    } catch (error) {
      return await rethrow(this, error);
    } finally {
      state.inCondition = inCondition;
      if (hasStages) Object.assign(state, { cwd, options });
    }
    if (isBytes(result) && !isUtf8(result.stdout))
      result = { ...printed(withStrayBytes(result.stdout)), stderr: result.stderr, exitCode: result.exitCode };
    if (result.exitCode === 0 || (!hasStages && PASSES_STATUS_ON.has(pipeline.commands[0].type))) return result;
    if (pipeline.trapsErrors && !inCondition) result = await trapError(this, result);
    state.errexitSafe = false;
    return result;
  },

  /** @param {Shell.Node} node @param {string} stdin @param {boolean} [ownsStdin] */
  async executeCommand(node, stdin, ownsStdin) {
    if (node.type === "Shell") return runShell(this, node);
    if (node.type === "Job") return runJob(this, node);
    if (node.type === "FunctionDef") return original.executeCommand.call(this, node, stdin, ownsStdin);
    position.line = node.ownLine ?? position.line;
    if (node.lacks) return refuse(node.lacks);
    if (node.redirections.some(opensSocket)) return refuse("a socket by way of /dev/tcp or /dev/udp");
    const { state } = this.ctx;
    if (node.hasFolderPatterns) node = await withFoldersExpanded(this, node);
    if (node.isExec) node = withLogAsStandardError(node, state);
    const piped = node.pipes === "both" ? { stdout: "kept", stderr: "stdout" } : node.pipes && capturing();
    const run = () =>
      routed(redirected(node.redirections, piped ?? currentRoutes()), () =>
        original.executeCommand.call(this, node, stdin, ownsStdin),
      );
    let result = await (piped ? withoutStandardOutput(state, run) : run()).catch(redirectionFailure);
    if (node.pipes === "stdout") await routed(piped, async () => deliver(result));
    if (piped && hasStrayBytes(result.stdout))
      result = { ...result, stdout: encoded(result.stdout), stdoutKind: "bytes" };
    if (!endsShell) return result;
    endsShell = false;
    return routed(piped ?? currentRoutes(), () => exitWith(this, result));
  },

  /** @param {string} name @param {string[]} args @param {unknown[]} rest */
  async runCommand(name, args, ...rest) {
    // Arithmetic cannot wait where it ends the step.
    if (hasEnded) return endStep(undefined);
    const { state } = this.ctx;
    const run = () => original.runCommand.call(this, name, args, ...rest);
    const defined = state.functions.get(name);
    if (defined) return routed(redirected(defined.redirections, currentRoutes()), run).catch(endOfShell);
    if (name === COLLECT) return ((collected.args = args), printed(""));
    try {
      const own = runBuiltin(name, args, scope, state);
      if (own) return own;
    } catch (error) {
      return error instanceof Lack ? refuse(error.message) : endStep(error);
    }
    if (RUNS_IN_PLACE.has(name)) nextScript = "inline";
    const result = await run();
    nextScript = undefined;
    if (READS.has(name)) decodeVariables(args, state);
    if (name === "exec" && args.length > 0) {
      scope.traps.clear();
      endsShell = true;
    }
    return isMissing(name, result) ? refuse(`the program \`${name}\``) : result;
  },
};

/** just-bash would not redirect the output of a function that exits. @param {any} error */
function endOfShell(error) {
  if (error?.name !== "ExitError" && error?.name !== "ErrexitError") throw error;
  endsShell = true;
  return { stdout: error.stdout, stderr: error.stderr, exitCode: error.exitCode };
}

/**
 * Installs the hooks when the first interpreter is made. Its class is not exported, but its constructor binds methods.
 */
export function hookInterpreter() {
  const { bind } = Function.prototype;
  /** @this {Function} @param {Shell.Interpreter} shell @param {unknown[]} rest */
  function intercept(shell, ...rest) {
    if (this.name !== "executeScript") return bind.call(this, shell, ...rest);
    Object.assign(Function.prototype, { bind });
    const prototype = Object.getPrototypeOf(shell);
    for (const name of Object.keys(hooks)) original[name] = prototype[name];
    Object.assign(prototype, hooks);
    return hooks.executeScript.bind(shell);
  }
  Object.assign(Function.prototype, { bind: intercept });
}
