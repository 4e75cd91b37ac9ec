import { warn } from "../core/abi.js";

/** @type {Set<string>} */
const warned = new Set();

/** @param {string} message */
export function warnOnce(message) {
  if (!warned.has(message)) warn(message);
  warned.add(message);
}
