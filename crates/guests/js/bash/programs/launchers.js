// The programs that start others. just-bash's own lose the exported variables, or pass on those that are not.

import { millisecondsSinceStart } from "../../core/abi.js";
import { cancel, startTimer } from "../../core/loop.js";
import { AbortController, AbortSignal } from "../../web/abort.js";
import { Lack } from "../ending.js";
import { deadlines, expectShell, withoutAbortNote } from "../interpreter.js";
import { asText, decoded, failed, printed } from "../text.js";
import { optionParser, UsageError } from "./options.js";
import { millisecondsOf } from "./sleep.js";

const TIMED_OUT = 124;

/** @param {string} code @param {Shell.Context} context @param {object} [options] */
function startShell(code, context, options) {
  expectShell();
  const { exportedEnv: env, cwd, signal } = context;
  const stdin = options && "stdin" in options ? "" : context.stdin;
  return context.exec(code, {
    env,
    replaceEnv: true,
    cwd,
    signal,
    stdin,
    stdinKind: "bytes",
    rawScript: true,
    ...options,
  });
}

/** The words are never parsed. @param {string[]} words @param {Shell.Context} context @param {object} [options] */
const startProgram = (words, context, options) => startShell("command --", context, { args: words, ...options });

/** @type {Shell.Program} */
export async function bash([...args], context) {
  let [flags, settings] = ["", ""];
  for (let arg; /^[-+]/.test(args[0] ?? "") && !/^--?$/.test((arg = args.shift() ?? ""));) {
    if (!/^[-+][celsuxEo]+$/.test(arg)) throw new Lack(`the option \`${arg}\` of bash`);
    flags += arg;
    const own = arg.replace(/[cls]/g, "");
    if (own.length > 1) settings += `set ${own} ${own.includes("o") ? args.shift()?.replace(/\W/g, "") : ""}; `;
  }
  const readsInput = !flags.includes("c") && (flags.includes("s") || args.length === 0);
  const first = readsInput ? undefined : (args.shift() ?? "");
  const name = flags.includes("c") ? (args.shift() ?? "bash") : (first ?? "bash");
  let code = first ?? decoded(context.stdin);
  if (!readsInput && !flags.includes("c")) {
    code = await context.fs.readFile(context.fs.resolvePath(context.cwd, name)).catch(() => {
      throw new UsageError(`${name}: No such file or directory`, 127);
    });
  }
  const env = { ...context.exportedEnv, ...positionalVariables(name, args) };
  return startShell(`${settings}${code}\n\n`, context, readsInput ? { env, stdin: "" } : { env });
}

/** As just-bash keeps them. @param {string} name @param {string[]} args @returns {Record<string, string>} */
export const positionalVariables = (name, args) => ({
  ...Object.fromEntries([name, ...args].entries()),
  "#": String(args.length),
  "@": args.join(" "),
  "*": args.join(" "),
});

/** @param {Record<string, string>} variables */
const listed = (variables) =>
  printed(
    Object.entries(variables)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  );

const parseEnvOptions = optionParser("env", "-i|--ignore-environment -u|--unset=", true);

/** @type {Shell.Program} */
export async function env(args, context) {
  const { options, last, operands } = parseEnvOptions(args);
  const variables = last.has("ignore-environment") ? {} : { ...context.exportedEnv };
  for (const [, name] of options) delete variables[name];
  for (let match; (match = /^([^=]+)=(.*)$/s.exec(operands[0] ?? "")); operands.shift()) variables[match[1]] = match[2];
  return operands.length === 0 ? listed(variables) : startProgram(operands, context, { env: variables });
}

/** @type {Shell.Program} */
export async function printenv(names, { exportedEnv }) {
  if (names.length === 0) return listed(exportedEnv);
  const found = names.filter((name) => name in exportedEnv);
  return {
    ...printed(found.map((name) => `${exportedEnv[name]}\n`).join("")),
    exitCode: Number(found.length < names.length),
  };
}

const parseTimeoutOptions = optionParser("timeout", "-k|--kill-after= -s|--signal= --foreground", true);

/** @type {Shell.Program} */
export async function timeout(args, context) {
  const [duration, ...words] = parseTimeoutOptions(args).operands;
  if (words.length === 0) throw new UsageError("missing operand", 125);
  const milliseconds = millisecondsOf([duration]);
  if (milliseconds === 0) return startProgram(words, context);
  const controller = new AbortController();
  const timer = startTimer(milliseconds, () => controller.abort());
  deadlines.set(controller, millisecondsSinceStart() + milliseconds);
  const signal = context.signal ? AbortSignal.any([context.signal, controller.signal]) : controller.signal;
  const result = await startProgram(words, context, { signal });
  cancel(timer);
  deadlines.delete(controller);
  return controller.signal.aborted
    ? { ...result, stderr: withoutAbortNote(result.stderr), exitCode: TIMED_OUT }
    : result;
}

const parseXargsOptions = optionParser(
  "xargs",
  "-0|--null -d|--delimiter= -I= -n|--max-args= -L= -P|--max-procs= -r|--no-run-if-empty",
  true,
);

/** @param {string} text */
const unquotedWords = (text) =>
  (text.match(/(?:"[^"\n]*"|'[^'\n]*'|\\[^]|[^ \t\n"'\\])+|["']/g) ?? []).map((word) => {
    if (word === '"' || word === "'") throw new UsageError("unmatched quote");
    return word.replace(/"([^"]*)"|'([^']*)'|\\([^])/g, "$1$2$3");
  });

/** The arguments for each run. @param {string} text @param {Map<string, string>} options @returns {string[][]} */
function batchesOf(text, options) {
  const escapes = /** @type {Record<string, string>} */ ({ "\\n": "\n", "\\t": "\t", "\\0": "\0" });
  const delimiter = options.has("null") ? "\0" : (escapes[options.get("delimiter") ?? ""] ?? options.get("delimiter"));
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  let groups;
  if (delimiter !== undefined) groups = text.split(delimiter).map((item) => [item]);
  else if (options.has("I"))
    groups = lines.map((line) => [line.trimStart().replace(/"([^"]*)"|'([^']*)'|\\(.)/g, "$1$2$3")]);
  else groups = options.has("L") ? lines.map(unquotedWords) : unquotedWords(text).map((word) => [word]);
  if (delimiter !== undefined && groups.at(-1)?.[0] === "") groups.pop();
  const size = options.has("I") ? 1 : Number(options.get("L") ?? options.get("max-args") ?? (groups.length || 1));
  if (!Number.isInteger(size) || size < 1) throw new UsageError("invalid number of arguments");
  const batches = Array.from({ length: Math.ceil(groups.length / size) }, (_, at) =>
    groups.slice(at * size, (at + 1) * size).flat(),
  );
  return batches.length === 0 && !options.has("no-run-if-empty") && !options.has("I") ? [[]] : batches;
}

/** @type {Shell.Program} */
export async function xargs(args, context) {
  const { last: options, operands } = parseXargsOptions(args);
  const [command, marker] = [operands.length > 0 ? operands : ["echo"], options.get("I")];
  const total = printed("");
  for (const batch of batchesOf(decoded(context.stdin), options)) {
    const words = marker ? command.map((word) => word.replaceAll(marker, () => batch[0])) : [...command, ...batch];
    const { stdout, stderr, exitCode } = await startProgram(words, context, { stdin: "" });
    total.stdout += asText(stdout);
    total.stderr += stderr;
    if (exitCode === 255)
      return { ...failed(`${total.stderr}xargs: ${words[0]}: exited with status 255`, 124), stdout: total.stdout };
    if (exitCode !== 0) total.exitCode = 123;
  }
  return total;
}
