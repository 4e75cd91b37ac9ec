// CommonJS, for packages. The host has resolved every `require` that names a string literal.

import { ask, call, evaluate, operation, parse } from "./abi.js";
import { stepError, unsupported } from "./errors.js";

const CLOSE = operation("close");
const OPEN = operation("open");
const READ = operation("read");
const RESOLVE = operation("resolve");
const WORKING_DIRECTORY = -2;

/** @type {Map<string, {exports: any}>} */
const modules = new Map();

/**
 * Makes a module of the runtime available to `require`.
 * @param {string} name
 * @param {object} exports
 */
export const provide = (name, exports) => modules.set(name, { exports });

/** @param {string} name */
function sourceOf(name) {
  const file = call(OPEN, 0, WORKING_DIRECTORY, `/step/${name}`);
  if (file < 0) {
    if (/\.m?[jt]s$/.test(name)) throw unsupported(`require() of the ES module ${name}`);
    // The name of a module that does not exist is the explanation.
    const error = stepError({ kind: "exception", name: "ImportError", message: name });
    throw Object.assign(error, { code: "MODULE_NOT_FOUND" });
  }
  const source = String(ask(READ, file, 2 ** 30));
  const isWhole = ask(READ, file, 1) === "";
  call(CLOSE, file);
  if (!isWhole) throw unsupported(`${name}, a CommonJS file of more than 4 MiB,`);
  return source;
}

/** @param {string} name */
export function load(name) {
  let module = modules.get(name);
  if (module !== undefined) return module.exports;
  const source = sourceOf(name).replace(/^#!/, "//");
  modules.set(name, (module = { exports: name.endsWith(".json") ? parse(source) : {} }));
  if (name.endsWith(".json")) return module.exports;
  try {
    const body = evaluate(`(function (exports, require, module, __filename, __dirname, global) {${source}\n})`, name);
    const require = (/** @type {string} */ specifier) => requireFrom(name, specifier);
    const folder = `/step/${name.replace(/\/[^/]*$/, "")}`;
    body.call(module.exports, module.exports, require, module, `/step/${name}`, folder, globalThis);
  } catch (error) {
    modules.delete(name);
    throw error;
  }
  return module.exports;
}

/**
 * @param {string} referrer
 * @param {string} specifier
 */
export const requireFrom = (referrer, specifier) =>
  load(String(ask(RESOLVE, 0, 0, `${referrer}\0require:${specifier}`)));

/**
 * What `import * as name` gives for a module that exports one object. Names that the object does
 * not list are still asked of it, since the runtime's modules answer those with a clear error.
 * @param {any} exported
 */
export function namespaceOf(exported) {
  const names = { ...(typeof exported === "string" ? null : exported), default: exported };
  if (exported?.__esModule === true && "default" in exported) names.default = exported.default;
  return new Proxy(names, { get: (_, name) => (name === "then" ? undefined : (names[name] ?? exported?.[name])) });
}
