// Calls of the host, and the stubs with which a test answers a function of the client.

import { parse, queryText } from "../core/abi.js";
import { requestNow, startRequest } from "../core/loop.js";

/** @typedef {(...values: any[]) => any} ClientFunction */

/** @param {import("../core/loop.js").HostRequest} request */
export const send = async (request) => (await startRequest(request).answer).value;

/** As the host spells the name of a stub, so that one serves both languages. @param {string} name */
const snakeCase = (name) => name.replace(/(?<=[A-Za-z0-9])[A-Z]/g, "_$&").toLowerCase();

/** @param {string} name */
function isStubbed(name) {
  const stubbed = queryText({ query: "client_stubs" });
  return stubbed !== "[]" && parse(stubbed).includes(snakeCase(name));
}

/**
 * `run`, unless a test has the stub `wmill.NAME` for it.
 * @param {string} name
 * @param {ClientFunction} run
 * @param {object} how
 * @param {string[]} how.listed The names under which the record lists the arguments. One with an empty name, which
 *   may be secret or large, is left out.
 * @param {(stub: any) => unknown} [how.fromJson]
 * @param {boolean} [how.isSynchronous]
 * @returns {ClientFunction}
 */
export const stubbable =
  (name, run, { listed, fromJson = (stub) => stub, isSynchronous = false }) =>
  (...values) => {
    if (!isStubbed(name)) return run(...values);
    const named = listed.map((parameter, index) => [parameter, values[index]]).filter(([parameter]) => parameter);
    const request = { kind: "client", name, args: Object.fromEntries(named) };
    return isSynchronous ? fromJson(requestNow(request)) : send(request).then(fromJson);
  };

/** Of the functions that we lack, those that do not give a promise. */
const SYNCHRONOUS = new Set(["getStatePath", "datatable", "ducklake"]);

/**
 * A function that only a stub can answer. Without one it throws at once, also if nobody awaits it.
 * @param {string} name
 * @returns {ClientFunction}
 */
export const lacking = (name) =>
  function (...values) {
    // The methods of a service take one object, whose body may be the value of a variable or resource.
    const args = name.includes(".") ? { ...values[0], requestBody: undefined } : { args: values };
    const request = { kind: "client", name, args };
    return isStubbed(name) && !SYNCHRONOUS.has(name) ? send(request) : requestNow(request);
  };
