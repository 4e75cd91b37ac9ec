// What an `import` gets for a module of Node or Bun that we lack: anything can be named, and fails when it is used.

import { unsupported } from "../core/errors.js";
import { isMemberName } from "./missing.js";

/**
 * @param {string} what The module's name, and the members that lead here.
 * @returns {any}
 */
export function absent(what) {
  function refuse() {
    throw unsupported(what);
  }
  return new Proxy(refuse, {
    get(target, name, receiver) {
      if (name === Symbol.toPrimitive || name === Symbol.iterator || name === "toJSON") return refuse;
      // A subclass is another receiver, and has only its own members.
      const isOwn = name in target || !isMemberName(name) || Object.getPrototypeOf(receiver) !== Function.prototype;
      return isOwn ? Reflect.get(target, name, receiver) : absent(`${what}.${name}`);
    },
  });
}
