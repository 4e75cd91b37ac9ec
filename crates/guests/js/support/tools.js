// The embedder's tools, as `await tools.name({ ... })`.

import { parse, queryText } from "../core/abi.js";
import { startRequest } from "../core/loop.js";
import { isMemberName } from "./missing.js";

/** @returns {string[]} */
const names = () => parse(queryText({ query: "tools" }));

/** @param {string} name */
const tool =
  (name) =>
  async (args = {}) => {
    if (typeof args !== "object" || args === null || Array.isArray(args)) {
      const example = parse(queryText({ query: "tool_parameters", name })).join(": …, ");
      const call = example === "" ? "" : `, as in \`await tools.${name}({ ${example}: … })\``;
      throw new TypeError(`tools.${name} takes one object of named arguments${call}`);
    }
    return (await startRequest({ kind: "tool", name, args }).answer).value;
  };

/** @param {object} _target @param {string | symbol} name */
const has = (_target, name) => typeof name === "string" && names().includes(name);

/** The signatures of the tools that `words` lead to. No tool's name starts with an underscore. */
const _find = (words = "") => queryText({ query: "find_tools", words: String(words) });

// Any name can be called, so that the host can say which tools there are.
export const tools = new Proxy(
  Object.defineProperty({}, "_find", { value: _find, configurable: true }),
  {
    get: (target, name) => (isMemberName(name) && !(name in target) ? tool(name) : Reflect.get(target, name)),
    has,
    ownKeys: names,
    getOwnPropertyDescriptor: (target, name) =>
      has(target, name) ? { value: tool(String(name)), enumerable: true, configurable: true } : undefined,
  },
);
