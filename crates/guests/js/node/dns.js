import { ticks } from "../core/loop.js";
import { codedError } from "../support/coded-error.js";
import { guarded } from "../support/missing.js";
import promises, { codes, queries, resolverWith } from "./dns/promises.js";

/** @param {(...values: any[]) => Promise<any>} perform */
function withCallback(perform) {
  const method = (/** @type {any[]} */ ...values) => {
    const callback = values.pop();
    if (typeof callback !== "function") throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "expected a callback");
    perform(...values).then(
      (found) => ticks.push(() => callback(null, ...(Array.isArray(found) ? [found] : [found.address, found.family]))),
      (error) => ticks.push(() => callback(error)),
    );
  };
  return Object.assign(method, { [Symbol.for("nodejs.util.promisify.custom")]: perform });
}

const methods = Object.fromEntries(Object.entries(queries).map(([name, query]) => [name, withCallback(query)]));

export default guarded("node:dns", {
  ...codes,
  ...methods,
  ADDRCONFIG: 32,
  ALL: 16,
  V4MAPPED: 8,
  lookup: withCallback(promises.lookup),
  promises,
  Resolver: resolverWith(methods),
});
