// The object behind `process.env`. It asks the host only when a step looks.

import { ask, operation, parse } from "./abi.js";
import { unsupported } from "./errors.js";
import { preparing } from "./phase.js";

const ENVIRONMENT = operation("environment");

/** What a process has unless it is given others. */
const DEFAULTS = { PATH: "/usr/local/bin:/usr/bin:/bin" };

let loaded = false;

/**
 * @param {Record<string, string>} variables
 * @param {string | symbol} [name] The one variable that is needed, if not all are.
 */
function current(variables, name) {
  if (preparing.active && name !== undefined) {
    preparing.unsetVariables.add(String(name));
  } else if (!loaded) {
    Object.assign(variables, parse(String(ask(ENVIRONMENT))));
    loaded = true;
  }
  return variables;
}

/** Local time is always UTC, so any other `TZ` would give wrong times in silence. @param {string} zone */
function requireUtc(zone) {
  if (!/^(:?(Etc\/)?(UTC|GMT)0?)?$/.test(zone)) throw unsupported(`a local time zone other than UTC (TZ=${zone})`);
}

export const environment = new Proxy(/** @type {Record<string, string>} */ (DEFAULTS), {
  get: (variables, name) => Reflect.get(current(variables, name), name),
  has: (variables, name) => name in current(variables, name),
  set(variables, name, value) {
    if (name === "TZ") requireUtc(String(value ?? ""));
    return Reflect.set(current(variables, name), name, String(value));
  },
  deleteProperty: (variables, name) => Reflect.deleteProperty(current(variables, name), name),
  getOwnPropertyDescriptor: (variables, name) => Reflect.getOwnPropertyDescriptor(current(variables, name), name),
  ownKeys: (variables) => Reflect.ownKeys(current(variables)),
});
