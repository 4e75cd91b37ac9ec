// `util.parseArgs`.

import { codedError } from "./coded-error.js";
import { refuseOptions } from "./missing.js";
import { process } from "./process.js";

/** @typedef {{type: "string" | "boolean", short?: string, multiple?: boolean, default?: unknown}} Option */

/** @param {string} code @param {string} message */
const refusal = (code, message) => codedError(TypeError, `ERR_PARSE_ARGS_${code}`, message);

/** @param {{args?: string[], options?: Record<string, Option>, strict?: boolean, allowPositionals?: boolean}} [config] */
export function parseArgs(config = {}) {
  refuseOptions("util.parseArgs", config, ["tokens", "allowNegative"]);
  const { args = process.argv.slice(2), options = {}, strict = true, allowPositionals = !strict } = config;
  const rest = [...args];
  /** @type {Record<string, any>} */
  const values = Object.create(null);
  /** @type {string[]} */
  const positionals = [];

  /** @param {string} flag @param {string} name @param {string | undefined} attached */
  function take(flag, name, attached) {
    const option = Object.hasOwn(options, name) ? options[name] : undefined;
    if (strict && option === undefined) throw refusal("UNKNOWN_OPTION", `Unknown option '${flag}'`);
    const value = attached ?? (option?.type === "string" ? rest.shift() : undefined);
    const isAmbiguous = attached === undefined && /^-./.test(value ?? "");
    if (strict && ((option?.type === "string") !== (value !== undefined) || isAmbiguous)) {
      const why = option?.type === "string" ? "argument missing" : "does not take an argument";
      throw refusal("INVALID_OPTION_VALUE", `Option '${flag}' ${why}`);
    }
    values[name] = option?.multiple ? [...(values[name] ?? []), value ?? true] : (value ?? true);
  }

  for (let word; (word = rest.shift()) !== undefined; ) {
    if (word === "--") {
      positionals.push(...rest.splice(0));
    } else if (word.startsWith("--")) {
      const [flag, ...parts] = word.split("=");
      take(flag, flag.slice(2), parts.length > 0 ? parts.join("=") : undefined);
    } else if (/^-./.test(word)) {
      const [letter, more] = [word[1], word.slice(2)];
      const name = Object.keys(options).find((known) => options[known].short === letter) ?? letter;
      const takesText = options[name]?.type === "string";
      take(`-${letter}`, name, takesText && more !== "" ? more : undefined);
      if (!takesText && more !== "") rest.unshift(`-${more}`);
    } else {
      positionals.push(word);
    }
  }
  if (!allowPositionals && positionals.length > 0) {
    throw refusal("UNEXPECTED_POSITIONAL", `Unexpected argument '${positionals[0]}'`);
  }
  for (const [name, option] of Object.entries(options)) if ("default" in option) values[name] ??= option.default;
  return { values, positionals };
}
