// Reads a program's options as GNU's programs do.

import { Lack } from "../ending.js";

/** The arguments are wrong for the real program too. */
export class UsageError extends Error {
  /** @param {string} message */
  constructor(message, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/**
 * Makes a parser from entries such as `-s|--silent`, `-o|--output=` and `-I|--iso-8601?`, whose value is optional.
 * It gives each option under its last name.
 * @param {string} program @param {string} table
 * @param {boolean} [stopsAtOperand] What follows the first operand belongs to another program.
 */
export function optionParser(program, table, stopsAtOperand = false) {
  const known = new Map(
    table
      .trim()
      .split(/\s+/)
      .flatMap((entry) => {
        const names = entry.replace(/[=?]$/, "").split("|");
        const option = { name: names[names.length - 1].replace(/^-+/, ""), value: entry.at(-1) };
        return names.map((name) => [name, option]);
      }),
  );
  return (/** @type {string[]} */ args) => {
    /** @type {[string, string][]} */
    const options = [];
    const [operands, rest] = [/** @type {string[]} */ ([]), [...args]];
    for (let arg; (arg = rest.shift()) !== undefined;) {
      if (arg === "--") operands.push(...rest.splice(0));
      else if (!/^-./s.test(arg)) operands.push(arg, ...(stopsAtOperand ? rest.splice(0) : []));
      else {
        const [, flag, attached] = /^(--[^=]+)(?:=(.*))?$/s.exec(arg) ?? /^(-.)(.+)?$/s.exec(arg) ?? [];
        const option = known.get(flag);
        if (option === undefined) throw new Lack(`the option \`${flag}\` of ${program}`);
        const value = option.value === "=" ? (attached ?? rest.shift()) : option.value === "?" ? (attached ?? "") : "";
        if (value === undefined) throw new UsageError(`option ${flag} requires an argument`, 2);
        if (!"=?".includes(option.value ?? "") && attached !== undefined) rest.unshift(`-${attached}`);
        options.push([option.name, value]);
      }
    }
    return { options, last: new Map(options), operands };
  };
}
