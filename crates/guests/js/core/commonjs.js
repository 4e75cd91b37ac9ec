// CommonJS, for packages. The host has resolved every `require` that names a string literal.

import { ask, call, evaluate, operation, parse } from "./abi.js";
import { stepError, unsupported } from "./errors.js";

const CLOSE = operation("close");
const OPEN = operation("open");
const READ = operation("read");
const RESOLVE = operation("resolve");
const STAT = operation("stat");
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
const pathOf = (name) => (name.startsWith("/") ? name : `/step/${name}`);

/** @param {string} name */
function sourceOf(name) {
  const file = call(OPEN, 0, WORKING_DIRECTORY, pathOf(name));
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
    const folder = pathOf(name).replace(/\/[^/]*$/, "");
    const require = (/** @type {string} */ specifier) =>
      name.startsWith("/") ? requireBeside(name, folder, specifier) : requireFrom(name, specifier);
    body.call(module.exports, module.exports, require, module, pathOf(name), folder, globalThis);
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
 * The same for a snippet, which may also ask for a file that it was given or has written.
 * @param {string} referrer
 * @param {string} folder
 * @param {string} specifier
 */
export function requireBeside(referrer, folder, specifier) {
  const stem = specifier.startsWith("/") ? specifier : `${folder}/${specifier.replace(/^\.\//, "")}`;
  const exists = (/** @type {string} */ path) => call(STAT, 1, WORKING_DIRECTORY, path) >= 0;
  const file = /^[./]/.test(specifier) ? [`${stem}.js`, `${stem}.json`, stem].find(exists) : undefined;
  return file === undefined ? requireFrom(referrer, specifier) : load(file);
}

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
