// Windmill's rules for a Bash step's arguments, environment and result.

import { ask, operation, parse } from "../core/abi.js";
import { environment } from "../core/environment.js";
import { stepError } from "../core/errors.js";
import { decodeUtf8 } from "../support/bytes.js";
import { toBytes } from "../support/encodings.js";
import { calls } from "../support/files.js";
import { optionalStat } from "../support/stats.js";
import { logged } from "./output.js";

const INPUT = operation("input");
export const WORKING_FOLDER = "/tmp";
const SHOWN_LINES = 10;

/** Numbers keep their digits, whether or not a double can hold them. @param {string} json */
const parseExactly = (json) =>
  parse(json, (_key, value, /** @type {any} */ context = {}) =>
    typeof value === "number" ? /** @type {any} */ (JSON).rawJSON(context.source) : value,
  );

/** The value of each field as it is written, less white space. Objects would reorder keys that are numbers. */
function namedArguments() {
  const tokens = String(ask(INPUT)).match(/"(?:[^"\\]+|\\.)*"|[{}[\],:]|[^\s"{}[\],:]+/g) ?? [];
  /** @type {Map<string, string>} */
  const named = new Map();
  let [depth, start] = [0, 1];
  tokens.forEach((token, at) => {
    if (depth === 1 && at > start && (token === "," || token === "}")) {
      named.set(parse(tokens[start]), tokens.slice(start + 2, at).join(""));
      start = at + 1;
    }
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
  });
  return named;
}

/**
 * A string is passed as it is, a missing argument as an empty one, and all else as JSON.
 * @param {string[]} parameters
 */
export function positionalArguments(parameters) {
  const named = namedArguments();
  return parameters.map((name) => {
    const json = named.get(name) ?? '""';
    const text = json.startsWith('"') ? parse(json) : json;
    if (!text.includes("\0")) return text;
    const message = `the argument \`${name}\` holds a NUL character, which a shell cannot be given`;
    throw stepError({ kind: "bad_args", name: "BadArguments", message });
  });
}

/** @returns {Record<string, string>} */
export const exportedVariables = () => ({
  HOME: WORKING_FOLDER,
  BASE_INTERNAL_URL: environment.WM_BASE_URL,
  ...environment,
});

/** @param {string} name */
function written(name) {
  const file = `${WORKING_FOLDER}/${name}`;
  return optionalStat(file, "stat", { throwIfNoEntry: false }) ? decodeUtf8(toBytes(calls.readFile(file))) : "";
}

export function result() {
  const json = written("result.json");
  if (json === "") return written("result.out") || logged.lastLine.trim();
  try {
    return parseExactly(json);
  } catch (/** @type {any} */ error) {
    throw stepError({ kind: "bad_result", name: "BadResult", message: `result.json is not JSON: ${error.message}` });
  }
}

/** @param {string} heading @param {number} exitCode @param {Error} [refusal] The call that was denied on the way. */
export function exitError(heading, exitCode, refusal) {
  const lastLines = logged.tail.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n");
  const detail = refusal ? `: ${refusal.message}` : lastLines && `; its log ends with:\n${lastLines}`;
  const [kind, name] = refusal ? ["denied", refusal.name] : ["exception", "ExitStatus"];
  return Object.assign(stepError({ kind, name, message: heading + detail }), { exit_code: exitCode });
}
