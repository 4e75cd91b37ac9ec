// jq. just-bash's own gives wrong answers for everyday filters, such as `(.[] | select(…) | .a) |= …` and `@csv`.

import { Lack } from "../ending.js";
import { optionParser, UsageError } from "../programs/options.js";
import { decoded } from "../text.js";
import { evaluate } from "./evaluate.js";
import { diagnostics, Halt } from "./functions.js";
import { fromJson, JqError, toJson, valuesIn } from "./json.js";
import { parseFilter } from "./parser.js";
import { isTrue } from "./values.js";

const parseOptions = optionParser(
  "jq",
  `-n|--null-input -R|--raw-input -s|--slurp -f|--from-file -c|--compact-output -r|--raw-output -j|--join-output
   -a|--ascii-output -S|--sort-keys --tab --indent= -e|--exit-status -M|--monochrome-output
   --unbuffered --args --jsonargs`,
);
const NAMING_OPTIONS = ["--arg", "--argjson", "--slurpfile", "--rawfile"];
const [USAGE_ERROR, NO_OUTPUT, FILTER_ERROR] = [2, 4, 5];

/** @typedef {(file: string) => Promise<string>} Read */

/** @param {string} text */
function jsonArgument(text) {
  try {
    return fromJson(text);
  } catch {
    throw new UsageError("invalid JSON text passed to --argjson or --jsonargs", USAGE_ERROR);
  }
}

/** Takes the options that have a name and a value out of `args`. @param {string[]} args @param {Read} read */
async function takeNamed(args, read) {
  const named = new Map();
  for (let at = 0; at < args.length && args[at] !== "--";) {
    if (!NAMING_OPTIONS.includes(args[at])) at++;
    else {
      const [option, name, value] = args.splice(at, 3);
      if (value === undefined) throw new UsageError(`${option} takes two parameters`, USAGE_ERROR);
      const text = option.endsWith("file") ? await read(value) : value;
      if (option === "--argjson") named.set(name, jsonArgument(text));
      else named.set(name, option === "--slurpfile" ? jsonArguments(text) : text);
    }
  }
  return named;
}

/** @param {string} text */
function jsonArguments(text) {
  try {
    return [...valuesIn(text)];
  } catch {
    throw new UsageError("invalid JSON text passed to --slurpfile", USAGE_ERROR);
  }
}

/** @param {() => string} readAll Is not called for `-n` unless the filter asks. @param {Map<string, string>} options */
function* inputsOf(readAll, options) {
  const text = readAll();
  if (!options.has("raw-input")) yield* options.has("slurp") ? [[...valuesIn(text)]] : valuesIn(text);
  else if (options.has("slurp")) yield text;
  else if (text !== "") yield* text.replace(/\n$/, "").split("\n");
}

/** @param {Map<string, string>} options @returns {(value: any) => string} */
function printerFor(options) {
  const spaces = options.has("compact-output") ? 0 : Number(options.get("indent") ?? 2);
  if (!(spaces >= 0 && spaces <= 7)) throw new UsageError("--indent takes a number from 0 to 7", USAGE_ERROR);
  const style = { indent: options.has("tab") ? "\t" : " ".repeat(spaces), sortsKeys: options.has("sort-keys") };
  const isRaw = (options.has("raw-output") || options.has("join-output")) && !options.has("ascii-output");
  const escape = (/** @type {string} */ unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return (value) => {
    const text = isRaw && typeof value === "string" ? value : toJson(value, style);
    return (
      (options.has("ascii-output") ? text.replace(/[\u0080-\uffff]/g, escape) : text) +
      (options.has("join-output") ? "" : "\n")
    );
  };
}

/** @type {Shell.Program} */
export async function jq([...args], context) {
  /** @type {Read} */
  const read = async (file) =>
    file === "-"
      ? decoded(context.stdin)
      : context.fs.readFile(context.fs.resolvePath(context.cwd, file)).catch((error) => {
          throw new UsageError(`error: Could not open ${file}: ${error.message}`, USAGE_ERROR);
        });
  const named = await takeNamed(args, read);
  const {
    last: options,
    operands: [source = ".", ...rest],
  } = parseOptions(args);
  const marker = args.findIndex((arg) => arg === "--args" || arg === "--jsonargs");
  const files = marker < 0 ? rest : parseOptions(args.slice(0, marker)).operands.slice(1);
  const positional = rest.slice(files.length).map((arg) => (options.has("jsonargs") ? jsonArgument(arg) : arg));
  const [filter, print] = [parseFilter(options.has("from-file") ? await read(source) : source), printerFor(options)];
  const texts = await Promise.all(files.map(read));
  const inputs = inputsOf(
    () => (files.length > 0 ? texts.join(options.has("raw-input") ? "" : "\n") : decoded(context.stdin)),
    options,
  );

  /** @type {import("./evaluate.js").Scope} */
  let scope = {
    name: "$ENV",
    value: new Map(Object.entries(context.exportedEnv)),
    outer: { name: "inputs", value: inputs },
  };
  const all = new Map(Object.entries({ positional, named }));
  for (const [name, value] of [...named, ["ARGS", all]]) scope = { name: `$${name}`, value, outer: scope };

  let [stdout, exitCode, last] = ["", 0, /** @type {any} */ (undefined)];
  diagnostics.text = "";
  /** @param {unknown} error @param {string} what */
  const report = (error, what) => {
    if (error instanceof RangeError) throw new Lack("a jq filter that goes this deep or makes so much");
    if (!(error instanceof JqError)) throw error;
    diagnostics.text += `jq: ${what}: ${error.message}\n`;
    exitCode = FILTER_ERROR;
  };
  try {
    for (const input of options.has("null-input") ? [null] : inputs) {
      try {
        for (last of evaluate(filter, input, scope)) stdout += print(last);
      } catch (error) {
        report(error, "error");
      }
    }
    if (exitCode === 0 && options.has("exit-status")) exitCode = last === undefined ? NO_OUTPUT : Number(!isTrue(last));
  } catch (error) {
    if (error instanceof Halt) exitCode = error.exitCode;
    else report(error, "parse error");
  }
  return { stdout, stderr: diagnostics.text, exitCode, stdoutKind: "text" };
}
