// Mends just-bash's text programs where they give another answer than GNU's, mostly by rewording their arguments.

import { Lack } from "../ending.js";
import { ENDLESS_BYTES } from "../files.js";
import { asText, decoded, isAscii, printed } from "../text.js";
import { awk } from "./awk.js";
import { optionParser, UsageError } from "./options.js";

/** @param {string[]} files @param {Shell.Context} context */
async function linesOf(files, context) {
  const read = async (/** @type {string} */ file) =>
    file === "-" ? decoded(context.stdin) : context.fs.readFile(context.fs.resolvePath(context.cwd, file));
  const texts = await Promise.all((files.length > 0 ? files : ["-"]).map(read));
  return texts.flatMap((text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n")));
}

/** @param {string[]} lines */
const printedLines = (lines) => printed(lines.map((line) => `${line}\n`).join(""));

const parseCutOptions = optionParser(
  "cut",
  "-d|--delimiter= -f|--fields= -b|--bytes|-c|--characters= -s|--only-delimited --complement --output-delimiter=",
);

/** @type {Shell.Program} */
async function cut(args, context) {
  const { last: options, operands } = parseCutOptions(args);
  const ranges = (options.get("fields") ?? options.get("characters") ?? "").split(",").map((range) => {
    if (!/^([1-9]\d*-?\d*|-\d+)$/.test(range)) throw new UsageError("you must give a list of characters or fields");
    const [first, last = first] = range.split("-");
    return [Number(first || 1), Number(last || Infinity)];
  });
  const isChosen = (/** @type {string} */ _item, /** @type {number} */ at) =>
    ranges.some(([first, last]) => first <= at + 1 && at < last) !== options.has("complement");
  const lines = await linesOf(operands, context);
  if (!options.has("fields")) return printedLines(lines.map((line) => [...line].filter(isChosen).join("")));
  const delimiter = options.get("delimiter") ?? "\t";
  if (delimiter.length > 1) throw new UsageError("the delimiter must be a single character");
  const cutLine = (/** @type {string} */ line) =>
    line.includes(delimiter)
      ? line
          .split(delimiter)
          .filter(isChosen)
          .join(options.get("output-delimiter") ?? delimiter)
      : line;
  return printedLines(lines.filter((line) => !options.has("only-delimited") || line.includes(delimiter)).map(cutLine));
}

/** @type {Shell.Wrapper} */
async function head(args, context, original) {
  const [, dropped, file] = /^-n ?-(\d+)(?: (\S+))?$/.exec(args.join(" ")) ?? [];
  if (dropped) return printedLines((await linesOf(file ? [file] : [], context)).slice(0, -dropped || Infinity));
  const result = await original(args, context);
  const isEndless = args.some((arg) => /^\/dev\/(zero|u?random)$/.test(arg));
  if (isEndless && result.stdout.length >= ENDLESS_BYTES) throw new Lack("reading 64 KiB or more from a device");
  return result;
}

/** Text with an escape for a byte beyond ASCII is bytes. @type {Shell.Wrapper} */
async function printing(args, context, original) {
  // printf would answer `--help` even where it is data. It does not know it as an object.
  const result = await original(
    args.map((arg, at) => (at > 0 && arg === "--help" ? Object(arg) : arg)),
    context,
  );
  const makesBytes = args.some((arg) => /\\(x[89a-f][\da-f]|0?[23][0-7]{2})/i.test(arg)) && args.every(isAscii);
  return makesBytes && !/[\u0100-\uffff]/.test(result.stdout) ? { ...result, stdoutKind: "bytes" } : result;
}

/** @type {Shell.Wrapper} */
function tr(args, context, original) {
  const unescape = (/** @type {string} */ escape, /** @type {string} */ octal) =>
    octal ? String.fromCharCode(parseInt(octal, 8)) : escape;
  return original(
    args.map((arg) => arg.replace(/\\(?:([0-7]{1,3})|.)/gs, unescape)),
    context,
  );
}

/** @type {Shell.Wrapper} */
async function uniq(args, context, original) {
  const result = await original(args, context);
  if (!args.some((arg) => /^-\w*c|^--count$/.test(arg))) return result;
  return { ...result, stdout: result.stdout.replace(/(?<=^|\n) *(\d+)/g, (_whole, count) => count.padStart(7)) };
}

/** With `-u`, lines are the same if their keys are, and the first one stays. @type {Shell.Wrapper} */
async function sort(args, context, original) {
  const has = (/** @type {string} */ flag) => args.some((arg) => new RegExp(`^-[a-jl-npqru-zA-Z]*${flag}`).test(arg));
  if (!has("u")) return original(args, context);
  const result = await original(["-s", ...args], context);
  if (!has("n") || has("k")) return result;
  const lines = asText(result.stdout).split("\n").slice(0, -1);
  const numberAt = (/** @type {number} */ at) => parseFloat(lines[at]) || 0;
  return {
    ...result,
    ...printedLines(lines.filter((_line, at) => at === 0 || numberAt(at) !== numberAt(at - 1))),
    stdoutKind: "text",
  };
}

/** @param {string} pattern */
const withWordEdges = (pattern) =>
  pattern.replace(/\\./gs, (escape) => (escape === "\\<" || escape === "\\>" ? "\\b" : escape));

/** @type {Shell.Wrapper} */
const grep = (args, context, original) =>
  original(args.some((arg) => /^-\w*[FP]|^--fixed/.test(arg)) ? args : args.map(withWordEdges), context);

/** `s`, its pattern and its replacement, at the start of a command. */
const SUBSTITUTION = new RegExp(
  String.raw`((?:^|[;\n{}!$/\d\s])s([^\w\s\\])(?:\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\[^]|(?!\2)[^\\])*\2)` +
    String.raw`((?:\\[^]|(?!\2)[^\\])*)(?=\2)`,
  "g",
);

/** @param {string} script */
const mendedScript = (script) =>
  script.replace(SUBSTITUTION, (_whole, start, _delimiter, /** @type {string} */ replacement) => {
    const mend = (/** @type {string} */ escape) => {
      if (/\\[ULulxod]/.test(escape)) throw new Lack(`\`${escape}\` in a replacement of sed`);
      // just-bash reads the escapes twice.
      return escape === "\\\\" ? escape + escape : escape;
    };
    return withWordEdges(start) + replacement.replace(/\\[^]/g, mend);
  });

/** A range of two patterns, and then an empty one, which just-bash takes for the wrong one of the two. */
const EMPTY_PATTERN_IN_RANGE = /\/\s*,\s*\/(?:\\.|[^/\\])+\/\s*\{[^}]*?(?<=[{;\s])s?\/\//;

const parseSedOptions = optionParser(
  "sed",
  "-n|--silent|--quiet -r|-E|--regexp-extended -i|--in-place? -e|--expression= -f|--file=",
);

/** @type {Shell.Wrapper} */
async function sed(args, context, original) {
  const { options, last, operands } = parseSedOptions(args);
  const resolve = (/** @type {string} */ file) => context.fs.resolvePath(context.cwd, file);
  const scripts = [];
  for (const [name, value] of options) {
    if (name === "expression" || name === "file")
      scripts.push(name === "file" ? await context.fs.readFile(resolve(value)) : value);
  }
  if (scripts.length === 0) scripts.push(operands.shift() ?? "");
  if (EMPTY_PATTERN_IN_RANGE.test(scripts.join("\n"))) throw new Lack("an empty pattern inside a range of sed");
  const suffix = last.get("in-place");
  for (const file of suffix ? operands : []) await context.fs.cp(resolve(file), resolve(file + suffix));
  const flags = Object.entries({ quiet: "-n", "regexp-extended": "-E", "in-place": "-i" }).filter(([name]) =>
    last.has(name),
  );
  return original(
    [...flags.map(([, flag]) => flag), ...scripts.flatMap((it) => ["-e", mendedScript(it)]), ...operands],
    context,
  );
}

/** @type {Shell.Wrapper} */
async function paste(args, context, original) {
  const result = await original(args, context);
  return result.stderr.startsWith("usage:") ? original([...args, "-"], context) : result;
}

/** @type {Record<string, Shell.Wrapper>} */
export const FILTERS = {
  awk,
  cut,
  echo: printing,
  egrep: grep,
  grep,
  head,
  paste,
  printf: printing,
  sed,
  sort,
  tr,
  uniq,
};
