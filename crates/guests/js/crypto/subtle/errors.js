import { withKind } from "../../core/errors.js";
import { isUnsupported } from "../host.js";

/** @param {string} what */
export const notSupported = (what) =>
  withKind("unsupported", new DOMException(`${what} is not available in stepbox`, "NotSupportedError"));

/**
 * Gives any error of `action` the name that the standard has for it.
 * @template T
 * @param {"DataError" | "OperationError"} name @param {() => T} action
 */
export function failingAs(name, action) {
  try {
    return action();
  } catch (/** @type {any} */ error) {
    if (error instanceof DOMException) throw error;
    const named = new DOMException(error.message, name);
    throw isUnsupported(error) ? withKind("unsupported", named) : named;
  }
}
