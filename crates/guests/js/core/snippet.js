// Runs a snippet, or a turn of a session, in the form that `source/src/javascript/snippet.rs` has given it.

import { defineHidden } from "../support/missing.js";
import { process } from "../support/process.js";
import { ask, evaluate, loosen, operation, parse, warn } from "./abi.js";
import { requireBeside } from "./commonjs.js";
import { finishRequests, finishWork, lifecycle, runStrictly } from "./lifecycle.js";
import { resumeTimers } from "./loop.js";
import { load, outcomeOf, watch } from "./promises.js";
import { settle } from "./result.js";

const CELL = operation("cell");
const FOLDER = "/tmp";
/** The host files what any turn requires under this name. */
const SESSION = "(session)";

/**
 * @typedef {object} Snippet
 * @property {"never" | "unless_called"} call_main
 * @property {string | null} script
 * @property {string[]} unread_parameters
 */

/** What a CommonJS script is given. @param {string} referrer @param {string} file */
function commonJs(referrer, file) {
  const module = { exports: {}, filename: file };
  const require = Object.assign((/** @type {string} */ name) => requireBeside(referrer, FOLDER, name), { main: module });
  return { require, module, exports: module.exports, __filename: file, __dirname: FOLDER };
}

/** Compiles a script, and gives the function that runs it. @param {string} script @param {string} path */
export const compileScript = (script, path) =>
  evaluate(script, path)(...Object.values(commonJs(path, `${FOLDER}/${path}`)));

/** Sees whether a snippet calls its own `main`. */
class MainWatcher {
  wasCalled = false;
  /** @type {() => unknown} */
  find = () => undefined;

  /** @param {unknown} main */
  watched(main) {
    if (typeof main !== "function") return main;
    return new Proxy(main, { apply: (...call) => ((this.wasCalled = true), Reflect.apply(...call)) });
  }
}

/**
 * Gives the value of the last expression, and the `main` that is still to be called, if any.
 * @param {Snippet} snippet
 * @param {string} path
 * @param {Record<string, any>} exported What the snippet's module exports.
 * @param {Function | undefined} script
 * @param {Record<string, unknown>} named
 */
export function runSnippet(snippet, path, exported, script, named) {
  const mayBeStep = snippet.call_main === "unless_called";
  // The parameters of a `main` must not hide what its module uses.
  const variables = Object.entries(named).filter(([name]) => !(mayBeStep && name in globalThis));
  Object.assign(globalThis, { args: named }, Object.fromEntries(variables));
  process.argv = ["node", `${FOLDER}/${path}`];
  Object.assign(exported.__meta__ ?? {}, {
    main: true,
    url: `file://${FOLDER}/${path}`,
    filename: `${FOLDER}/${path}`,
    dirname: FOLDER,
  });
  const watcher = new MainWatcher();
  const value = outcomeOf(watch(settle((script ?? exported.__snippet__)(watcher))), runStrictly);
  finishWork();
  const main = watcher.wasCalled ? undefined : watcher.find();
  if (typeof main === "function") return { value, main };
  const unread = snippet.unread_parameters.filter((name) => name in named).join(", ");
  const advice = "leave out that call, or pass them on in it";
  if (unread) warn(`the code runs \`main\` itself, so nothing was given these arguments: ${unread}; ${advice}`);
  return { value, main: undefined };
}

/** What a turn has returned at its top level, in an array. @type {unknown[] | undefined} */
let returned;

export function prepareSession() {
  defineHidden(globalThis, {
    ...commonJs(SESSION, `${FOLDER}/turn.js`),
    /** @param {unknown[]} [value] */
    __return(value) {
      if (value !== undefined) returned = value;
      else if (returned !== undefined) throw returned;
    },
  });
  process.argv = ["node", `${FOLDER}/turn.js`];
}

/** Makes imports global. They stay live until they are assigned to. @param {Record<string, unknown>} bindings */
function bind(bindings) {
  const plain = { configurable: true, enumerable: true };
  for (const name of Object.keys(bindings)) {
    Object.defineProperty(globalThis, name, {
      ...plain,
      get: () => bindings[name],
      set(value) {
        Object.defineProperty(globalThis, name, { ...plain, value, writable: true });
      },
    });
  }
}

/** @param {unknown} thrown */
function valueReturnedBy(thrown) {
  if (returned === undefined || thrown !== returned) throw thrown;
  return returned[0];
}

/**
 * A promise only if the turn needs one, since that is a large part of a small turn.
 * @param {string} script
 * @param {string} path
 * @param {boolean} hasResult
 */
function resultOf(script, path, hasResult) {
  try {
    if (!script.includes("await")) {
      const value = evaluate(script, path);
      return hasResult ? value : undefined;
    }
    const resultFor = (/** @type {any} */ ended) => (hasResult ? ended.value : undefined);
    return evaluate(script, path, true).then(resultFor, valueReturnedBy);
  } catch (error) {
    return valueReturnedBy(error);
  }
}

/** @param {Record<string, unknown>} named */
export function runTurn(named) {
  /** @type {[path: string, script: string, hasResult: boolean, hasModule: boolean]} */
  const turn = parse(String(ask(CELL)));
  const { 0: path, 1: script, 2: hasResult, 3: hasModule } = turn;
  resumeTimers();
  loosen();
  returned = lifecycle.exitCode = lifecycle.racedAt = undefined;
  lifecycle.isFinishing = lifecycle.hasExited = false;
  if (Object.keys(named).length > 0 || !("args" in globalThis)) Object.assign(globalThis, { args: named }, named);
  try {
    if (hasModule) bind(outcomeOf(load(path)).__bindings__);
    let value = resultOf(script, path, hasResult);
    if (typeof value?.then === "function") value = outcomeOf(watch(Promise.resolve(value)), runStrictly);
    finishWork();
    return value;
  } catch (error) {
    // The host would drop them, and a later turn may await them.
    finishRequests();
    throw error;
  }
}
