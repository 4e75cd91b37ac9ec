// Runs a snippet, or a turn of a session, in the form that `source/src/javascript/snippet.rs` has given it.

import { defineHidden } from "../support/missing.js";
import { process } from "../support/process.js";
import { ask, evaluate, loosen, operation, parse } from "./abi.js";
import { requireBeside } from "./commonjs.js";
import { finishWork, runStrictly } from "./lifecycle.js";
import { forgetAll } from "./loop.js";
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
 * @property {boolean} has_result
 * @property {boolean} has_module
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
  return { value, main: typeof main === "function" ? main : undefined };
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

/** @param {Snippet & {path: string}} turn */
async function resultOf({ script, path, has_result }) {
  try {
    const { value } = await evaluate(script ?? "", path, true);
    return has_result ? value : undefined;
  } catch (error) {
    if (returned === undefined || error !== returned) throw error;
    return returned[0];
  }
}

/** @param {Record<string, unknown>} named */
export function runTurn(named) {
  /** @type {Snippet & {path: string}} */
  const turn = parse(String(ask(CELL)));
  forgetAll();
  loosen();
  returned = undefined;
  if (Object.keys(named).length > 0 || !("args" in globalThis)) Object.assign(globalThis, { args: named }, named);
  if (turn.has_module) bind(outcomeOf(load(turn.path)).__bindings__);
  const value = outcomeOf(watch(resultOf(turn)), runStrictly);
  finishWork();
  return value;
}
