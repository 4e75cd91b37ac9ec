// Shells and subshells: how each ends, its traps and its jobs.

import { Scope } from "./builtins.js";
import { warnOnce } from "./ending.js";
import { deliver } from "./output.js";
import { asText, printed } from "./text.js";
import { commandOf, scriptOf } from "./tree.js";

/** The interpreter's methods as just-bash has them. @type {Shell.Interpreter} */
export const original = {};
export let scope = new Scope();
let isInTrap = false;
/** A command that only collects its arguments. No script can name it. */
export const COLLECT = "\0collect";
export const collected = { args: /** @type {string[]} */ ([]) };

/** @param {Shell.Interpreter} shell @param {Shell.Node[]} words @param {boolean} noglob */
export async function expandWords(shell, words, noglob) {
  const { state } = shell.ctx;
  const { options } = state;
  state.options = { ...options, noglob, xtrace: false };
  collected.args = [];
  try {
    await original.executeCommand.call(shell, commandOf(COLLECT, words), "");
    return collected.args;
  } finally {
    state.options = options;
  }
}

/** @typedef {Shell.Result & {hasExited?: boolean}} Outcome */

/** Gives `exit` its result. @param {Promise<Shell.Result>} run @returns {Promise<Outcome>} */
const untilExit = (run) =>
  run.catch((error) => {
    if (error.name !== "ExitError") throw error;
    return { stdout: error.stdout, stderr: error.stderr, exitCode: error.exitCode, hasExited: true };
  });

/** @param {Shell.Interpreter} shell @param {Shell.Result} result @returns {Promise<never>} */
export const exitWith = (shell, { stdout, stderr, exitCode }) =>
  original.runCommand.call(shell, "exit", [String(exitCode)], [true], "").catch((/** @type {any} */ exit) => {
    exit.prependOutput(asText(stdout), stderr);
    throw deliver(exit);
  });

/** @param {Shell.Interpreter} shell @param {string} action @param {Shell.Result} cause @returns {Promise<Outcome>} */
async function runTrap(shell, action, cause) {
  const [wasInTrap, { state }] = [isInTrap, shell.ctx];
  isInTrap = true;
  state.lastExitCode = cause.exitCode;
  state.env.set("?", String(cause.exitCode));
  // The empty lines keep $LINENO.
  const script = scriptOf("\n".repeat(state.currentLine - 1) + action);
  const { stdout, stderr, exitCode, hasExited } = await untilExit(original.executeScript.call(shell, script));
  isInTrap = wasInTrap;
  const output = { stdout: asText(cause.stdout) + asText(stdout), stderr: cause.stderr + stderr };
  return { ...output, exitCode: hasExited ? exitCode : cause.exitCode, hasExited };
}

/** @param {Shell.Interpreter} shell @param {Shell.Result} failure */
export async function trapError(shell, failure) {
  const action = scope.traps.get("ERR");
  const isInReach = scope.tracesErrors || shell.ctx.state.callDepth <= scope.errorDepth;
  if (action === undefined || isInTrap || !isInReach) return failure;
  const trapped = await runTrap(shell, action, failure);
  return trapped.hasExited ? exitWith(shell, trapped) : trapped;
}

/** @param {Shell.Interpreter} shell @param {Shell.Node} node */
export async function runShell(shell, { body, keepsErrexit }) {
  const [outer, { state }] = [scope, shell.ctx];
  scope = Object.assign(new Scope(), { tracesErrors: outer.tracesErrors, inheritsErrexit: outer.inheritsErrexit });
  const onError = outer.tracesErrors ? outer.traps.get("ERR") : undefined;
  if (onError !== undefined) scope.traps.set("ERR", onError);
  if (!keepsErrexit) state.options = { ...state.options, errexit: false };
  try {
    const result = deliver(await untilExit(original.executeScript.call(shell, { type: "Script", statements: body })));
    const onExit = scope.traps.get("EXIT");
    const { stdout, stderr, exitCode } = onExit === undefined ? result : await runTrap(shell, onExit, result);
    return { stdout, stderr, exitCode };
  } finally {
    scope = outer;
  }
}

/** @param {Shell.Interpreter} shell @param {Shell.Node} node */
export async function runJob(shell, { subshell }) {
  warnOnce("a job started with `&` runs to its end before the script goes on");
  const result = await shell.executeCommand(subshell, "", true);
  const { state } = shell.ctx;
  state.lastBackgroundPid = state.nextVirtualPid++;
  scope.jobs.set(String(state.lastBackgroundPid), result.exitCode);
  return { ...result, exitCode: 0 };
}

/**
 * Gives a new shell a state of its own. just-bash would share parts of it with all others.
 * @param {Shell.Interpreter} shell
 */
export function startShell(shell) {
  const { ctx } = shell;
  const { state, execFn } = ctx;
  state.shoptOptions = { ...state.shoptOptions };
  state.readonlyVars = new Set(state.readonlyVars);
  if (!state.env.has("IFS")) {
    state.exportedVars = new Set([...state.env.keys()].filter((name) => /^[a-z_]/i.test(name)));
    const defaults = { IFS: " \t\n", OPTIND: "1", PATH: state.env.get("PATH") ?? "/usr/bin:/bin" };
    for (const [name, value] of Object.entries(defaults)) state.env.set(name, value);
    state.options.errexit = false;
  }
  const version = ["5", "1", "0"];
  state.arrays.set("BASH_VERSINFO", {
    kind: "indexed",
    elements: new Map(version.map((part, at) => [String(at), part])),
  });
  state.currentSource = state.env.get("0");
  state.sourceStack = state.currentSource === undefined ? [] : [state.currentSource];
  ctx.execFn = async (/** @type {any} */ code, /** @type {any} */ options, /** @type {unknown} */ isCounted) => {
    // See `expandBeforeParsing`.
    if (code.words) return (code.receive(await expandWords(shell, code.words, true)), printed(""));
    if (options?.cwd !== undefined)
      return execFn(code, { env: shell.buildExportedEnv(), replaceEnv: true, ...options }, isCounted);
    // This is a substitution inside arithmetic, which would start with no variables. just-bash also takes the
    // `$((…))` in `${list[$((at + 1))]}` for one.
    return shell.executeScript(scriptOf(/^\(.*\)$/s.test(code) ? `echo $(${code})` : code));
  };
}
