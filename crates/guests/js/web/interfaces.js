// What Web IDL asks of every class.

import { showAs } from "../core/inspect.js";
import { codedError } from "../support/coded-error.js";

const OF_EVERY_CLASS = ["constructor", "length", "name", "prototype"];

/**
 * Makes the members of a class enumerable, and gives it its tag and its form in logs.
 * @template T
 * @param {{prototype: T, name: string}} Class
 * @param {(instance: T) => unknown} contents
 */
export function defineInterface(Class, contents) {
  for (const owner of [Class, Class.prototype]) {
    const members = Object.getOwnPropertyNames(owner).filter((name) => !OF_EVERY_CLASS.includes(name));
    for (const name of members) Object.defineProperty(owner, name, { enumerable: true });
  }
  showAs(Class, contents);
}

/** @param {number} given @param {number} required */
export function requireArguments(given, required) {
  if (given >= required) return;
  throw codedError(TypeError, "ERR_MISSING_ARGS", `too few arguments: ${given} given, ${required} required`);
}
