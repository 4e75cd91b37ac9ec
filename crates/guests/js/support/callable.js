import { defineHidden } from "./missing.js";

/**
 * Lets a class be called without `new`, as older packages do to make an instance or to set up one of their own.
 * @template {new (...values: any[]) => object} T
 * @param {T} Class It can have no fields, since only its constructor would make them.
 * @param {(instance: any, ...values: any[]) => void} setUp
 */
export function callable(Class, setUp) {
  const proxy = new Proxy(Class, {
    apply: (_, instance, values) => (instance instanceof Class ? setUp(instance, ...values) : new Class(...values)),
  });
  defineHidden(Class.prototype, { constructor: proxy });
  return proxy;
}
