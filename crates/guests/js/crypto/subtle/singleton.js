import { showAs } from "../../core/inspect.js";
import { guarded } from "../../support/missing.js";

/**
 * An interface that a step cannot construct, and its one instance, on which a missing member fails by name.
 * @template {object} T
 * @param {string} name @param {string} path Where a step finds the instance. @param {T} members
 * @returns {[Function, T]}
 */
export function singleton(name, path, members) {
  function Interface() {
    throw new TypeError("Illegal constructor");
  }
  Object.defineProperties(Interface, { name: { value: name }, prototype: { writable: false } });
  showAs(Interface);
  return [Interface, guarded(path, Object.create(Object.assign(Interface.prototype, members)))];
}
