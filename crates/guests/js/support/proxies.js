// The engine does not say whether an object is a proxy, so the answer is known only for some.

import { unsupported } from "../core/errors.js";

/** Objects of the runtime that packages ask about, as got does of a request's socket. @type {WeakSet<object>} */
export const ordinaryObjects = new WeakSet();

/** @param {any} value */
export function isProxy(value) {
  if (Object(value) !== value || ordinaryObjects.has(value)) return false;
  throw unsupported("node:util.types.isProxy");
}
