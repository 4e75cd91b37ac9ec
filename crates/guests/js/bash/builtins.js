// The builtins that just-bash lacks or only pretends to have.

import { Lack } from "./ending.js";
import { asText, failed, printed } from "./text.js";

const CALCULATES = new Set(["[", "test", "expr", "printf"]);
const NUMERIC_USE = /^-(eq|ne|lt|le|gt|ge)$|^[-+*/%]$|%[-+0-9]*[dixXou]/;
const COMPARISON = /^-(eq|ne|lt|le|gt|ge)$/;
const SIGNALS = "EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM".split(" ");

/** What belongs to one shell or subshell. */
export class Scope {
  /** The action for each signal. No real one ever arrives. @type {Map<string, string>} */
  traps = new Map();
  /** How many functions deep the ERR trap was set. */
  errorDepth = 0;
  /** `set -E` */
  tracesErrors = false;
  inheritsErrexit = false;
  /** The exit status of each job that has not been waited for. @type {Map<string, number>} */
  jobs = new Map();
}

/** @typedef {(args: string[], scope: Scope, state: Record<string, any>) => Shell.Result} Builtin */

/** @type {Builtin} */
function trap(args, scope, state) {
  const words = args[0] === "--" ? args.slice(1) : args;
  if (words.length === 0 || /^-[lp]/.test(words[0])) throw new Lack("listing traps");
  const [action, ...signals] = words.length === 1 ? ["-", ...words] : words;
  for (const signal of signals) {
    const name = SIGNALS[Number(signal)] ?? signal.toUpperCase().replace(/^SIG/, "");
    if (["DEBUG", "RETURN", "CHLD"].includes(name)) throw new Lack(`a trap on ${name}`);
    if (action === "-") scope.traps.delete(name);
    else scope.traps.set(name, action);
    if (name === "ERR") scope.errorDepth = state.callDepth;
  }
  return printed("");
}

/** @type {Builtin} */
function wait(args, { jobs }) {
  const option = args.find((arg) => /^[-%]/.test(arg) && arg !== "-n");
  if (option) throw new Lack(`\`wait ${option}\``);
  if (args.length === 0) jobs.clear();
  let exitCode = 0;
  for (const id of args[0] === "-n" ? [args[1] ?? jobs.keys().next().value] : args) {
    exitCode = jobs.get(id) ?? 127;
    if (args[0] === "-n") jobs.delete(id);
  }
  return { ...printed(""), exitCode };
}

/** Every job has ended by the time that the script goes on. @type {Builtin} */
function kill(args, { jobs }) {
  const id = args.at(-1) ?? "";
  if (!jobs.has(id)) throw new Lack("`kill`");
  return failed(`bash: kill: (${id}) - No such process`);
}

/** @type {Map<string, Builtin>} */
export const BUILTINS = new Map([
  ["trap", trap],
  ["wait", wait],
  ["kill", kill],
  ["jobs", () => printed("")],
  ["disown", () => printed("")],
  // Nobody else can read the sandbox's files.
  ["umask", (args) => printed(args.length === 0 ? "0022\n" : "")],
]);

/**
 * Runs a builtin of ours, or notes what just-bash would ignore in one of its own.
 * @param {string} name @param {Parameters<Builtin>} rest
 */
export function runBuiltin(name, ...rest) {
  const [args, scope, state] = rest;
  // just-bash takes several times as long to start a program as to run this one.
  if (name === "echo" && !args[0]?.startsWith("-") && !state.shoptOptions.xpg_echo)
    return printed(`${args.join(" ")}\n`);
  if (name === "export" && args[0] === "-f") throw new Lack("`export -f`");
  if (name === "shopt" && args.at(-1) === "inherit_errexit" && args.length === 2) {
    scope.inheritsErrexit = args[0] === "-s";
    return printed("");
  }
  for (let at = 0; name === "set" && at < args.length && args[at] !== "--"; at++) {
    if (/^[-+]\w*E/.test(args[at]) || args[at + 1] === "errtrace") scope.tracesErrors = args[at].startsWith("-");
  }
  if (CALCULATES.has(name) && args.some(isBeyondDoubles) && args.some((arg) => NUMERIC_USE.test(arg))) {
    throw new Lack(`\`${name}\` with a number beyond 2^53`);
  }
  const comparesNothing = (/** @type {string} */ arg, /** @type {number} */ at) =>
    COMPARISON.test(arg) && (args[at - 1] === "" || args[at + 1] === "");
  if ((name === "[" || name === "test") && args.some(comparesNothing)) {
    // just-bash would take it for 0.
    return failed(`bash: ${name}: : integer expression expected`, 2);
  }
  return BUILTINS.get(name)?.(...rest);
}

/** @param {string} arg */
const isBeyondDoubles = (arg) => /^-?\d{16,19}$/.test(arg) && !Number.isSafeInteger(Number(arg));

/**
 * `read` and `mapfile` leave the bytes of their input in variables, which hold text.
 * @param {string[]} args @param {Record<string, any>} state
 */
export function decodeVariables(args, { env, arrays }) {
  for (const name of [...args, "REPLY", "MAPFILE"]) {
    if (env.has(name)) env.set(name, asText(env.get(name)));
    const elements = arrays?.get(name)?.elements ?? [];
    for (const [key, value] of elements) elements.set(key, asText(value));
  }
}
