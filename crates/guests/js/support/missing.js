// Makes what is missing fail by name, where it would otherwise be `undefined`.

import { unsupported } from "../core/errors.js";

/** Names that the language and module loaders look for on any object. */
const PROBED = new Set(["then", "toJSON", "__esModule", "default"]);

/** @param {string | symbol} name @returns {name is string} */
export const isMemberName = (name) => typeof name === "string" && !PROBED.has(name);

/**
 * A function that throws when it is called or constructed.
 * @param {string} what
 * @returns {(...values: any[]) => never}
 */
export const missing = (what) =>
  function () {
    throw unsupported(what);
  };

/**
 * Answers every member that `members` lacks with a function that throws.
 * @template {object} T
 * @param {string} owner
 * @param {T} members
 * @param {(what: string) => unknown} [substitute]
 * @returns {T}
 */
export function guarded(owner, members, substitute = missing) {
  /** @type {T} */
  const proxy = new Proxy(members, {
    // A subclass, which is another receiver, must not inherit the substitutes.
    get: (target, name, receiver) =>
      name in target || receiver !== proxy || !isMemberName(name)
        ? Reflect.get(target, name, receiver)
        : substitute(`${owner}.${name}`),
  });
  return proxy;
}

/**
 * For objects whose members are probed by packages, and so cannot be `guarded`.
 * @param {string} owner
 * @param {object} target
 * @param {string} names Separated by spaces.
 */
export function markMissing(owner, target, names) {
  defineHidden(target, Object.fromEntries(names.split(" ").map((name) => [name, missing(`${owner}.${name}`)])));
}

/**
 * Adds members that are not enumerable, as built-in ones are.
 * @param {object} target
 * @param {Record<string, unknown>} members
 */
export function defineHidden(target, members) {
  for (const [name, value] of Object.entries(members)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/**
 * Adds members that cost nothing until they are read. They are not enumerable, so `import *` does not read them.
 * @template {object} T
 * @param {T} target
 * @param {Record<string, () => unknown>} makers
 */
export function defineLazy(target, makers) {
  for (const [name, make] of Object.entries(makers)) {
    const set = (/** @type {unknown} */ value) => defineHidden(target, { [name]: value });
    Object.defineProperty(target, name, { get: make, set, configurable: true });
  }
  return target;
}

/**
 * Throws if `options` sets one of `names`, which would otherwise be ignored.
 * @param {string} owner
 * @param {any} options
 * @param {string[]} names
 */
export function refuseOptions(owner, options, names) {
  const name = names.find((candidate) => options?.[candidate]);
  if (name !== undefined) throw unsupported(`the option \`${name}\` of ${owner}`);
}
