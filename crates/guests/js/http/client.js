// What `node:http` and `node:https` share.

import { ClientRequest } from "./client-request.js";
import { requestArguments } from "./options.js";

/** @param {() => object} defaultAgent A step may replace the module's. */
export function client(defaultAgent) {
  /** @param {any[]} values */
  function request(...values) {
    const { options, callback } = requestArguments(values);
    return new ClientRequest(options, callback, defaultAgent());
  }
  return { request, get: (/** @type {any[]} */ ...values) => request(...values).end() };
}
