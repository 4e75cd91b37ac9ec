// Mends just-bash's awk, by rewording its program and its options.

import { Lack } from "../ending.js";
import { optionParser } from "./options.js";

const parseAwkOptions = optionParser("awk", "-F= -v= -f=", true);
const AWK_PIECES = new RegExp(
  [
    String.raw`\bFS\s*=\s*"([^"\\])"`,
    // Strings and patterns are matched so as to be left alone.
    String.raw`"(?:\\.|[^"\\])*"|(?<=(?:^|[~(,!&|{;])\s*)/(?:\\.|[^/\\\n])+/`,
    String.raw`\blength\((\w+)\)|\blength\b(?!\s*\()`,
    // A statement that only names an element, and so makes it.
    String.raw`(?<=[{;]\s*)(\w+\[[^\]+]*\])(?=\s*[;}])`,
  ].join("|"),
  "g",
);

/** just-bash gives 0 for the length of an array. @param {string} array */
const awkCount = (array) =>
  `\nfunction __count_${array}(__key, __total) { for (__key in ${array}) __total++; return __total + 0 }`;

/** A separator of one character is no pattern. @param {string} separator */
const literalSeparator = (separator) =>
  /^[|.*+?$(){[]$/.test(separator) ? `[${separator}]` : separator === "^" ? "\\^" : separator;

const ASSIGNMENT = /^[a-z_]\w*=/i;
/** With `-v`, just-bash would set an ordinary variable of that name. */
const SPECIAL_ASSIGNMENT = /^(OFS|ORS|RS|OFMT|SUBSEP)=/;

/** `name=value` as a rule. Escapes in the value count, and nothing in it ends the string. @param {string} assignment */
function beginRule(assignment) {
  const [, name, value] = /^(\w+)=(.*)/s.exec(assignment) ?? [];
  const text = value.replace(/\\.|["\\\n]/g, (it) => (it.length > 1 ? it : JSON.stringify(it).slice(1, -1)));
  return `BEGIN { ${name} = "${text}" }\n`;
}

/** @type {Shell.Wrapper} */
export async function awk(args, context, original) {
  const { options, last, operands } = parseAwkOptions(args);
  const file = last.get("f");
  const source =
    file === undefined
      ? (operands.shift() ?? "")
      : await context.fs.readFile(context.fs.resolvePath(context.cwd, file));
  const isArray = (/** @type {string} */ name) =>
    new RegExp(`\\b${name}\\[|\\bin ${name}\\b|split\\(.*,\\s*${name}\\s*[,)]`).test(source);
  const counted = new Set();
  /** @param {string} whole @param {string} separator @param {string} name @param {string} element */
  const mend = (whole, separator, name, element) => {
    if (element) return `${element} = ${element}`;
    if (separator) return `FS="${literalSeparator(separator).replace("\\", "\\\\")}"`;
    if (name && isArray(name)) counted.add(name);
    if (name) return counted.has(name) ? `__count_${name}()` : whole;
    return whole === "length" ? "length($0)" : whole;
  };
  const early = options.filter(([name, value]) => name === "v" && SPECIAL_ASSIGNMENT.test(value)).map(([, it]) => it);
  const late = [];
  while (ASSIGNMENT.test(operands[0] ?? "")) late.push(operands.shift() ?? "");
  if (operands.some((operand) => ASSIGNMENT.test(operand))) throw new Lack("an assignment after a file of awk");
  const rules = [...early.map(beginRule), `${source}\n`, ...late.map(beginRule)].join("");
  if (/(?:^|[{;\s])RS\s*=(?!=)(?!\s*"\\n")/.test(rules)) throw new Lack("`RS` of awk");
  const program = rules.replace(AWK_PIECES, mend);
  const settings = options.flatMap(([name, value]) => {
    const separator = name === "F" ? value : /^FS=(.*)/s.exec(value)?.[1];
    return name === "f" ? [] : separator === undefined ? ["-v", value] : ["-F", literalSeparator(separator)];
  });
  return original([...settings, program + [...counted].map(awkCount).join(""), ...operands], context);
}
