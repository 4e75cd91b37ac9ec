// Bash expands the text of arithmetic before it parses it. just-bash parses first, takes most `${…}` for 0, and
// reads only the leading digits of a substitution.

import { running } from "./arithmetic.js";
import { parser } from "./tree.js";

/** Lengths, and variables that are a whole operand. just-bash is right about those that hold an integer. */
const PLAIN = /(?<![\w#}])\$(?:\{#\w+(?:\[@\])?\}|([a-z_]\w*|\d)|\{(\w+)\})(?![\w$#[])/gi;
const INTEGER = /^(0|-?[1-9]\d*)$/;

/** @param {string} text @returns {Shell.Node} */
export const parseArithmetic = (text) =>
  parser.parse(`$((${text}))`).statements[0].pipelines[0].commands[0].name.parts[0].expression;

/** The parts of `text` as a word, each in quotes of its own. @param {string} text @returns {Shell.Node[]} */
function piecesOf(text) {
  const withKeysKept = text.replace(/\["([^"'$]*)"\]/g, "['$1']");
  const { args } = parser.parse(`: "${withKeysKept}"`).statements[0].pipelines[0].commands[0];
  return args
    .flatMap((/** @type {Shell.Node} */ word) => word.parts)
    .flatMap((/** @type {Shell.Node} */ part) => (part.type === "DoubleQuoted" ? part.parts : [part]))
    .map((/** @type {Shell.Node} */ part) => ({ type: "Word", parts: [{ type: "DoubleQuoted", parts: [part] }] }));
}

/**
 * A value stays data: it runs no command, and a key keeps its text.
 * @param {Shell.Node[]} pieces @param {string[]} values
 */
function joined(pieces, values) {
  let [text, depth] = ["", 0];
  values.forEach((value, at) => {
    if (pieces[at]?.parts[0].parts[0].type === "Literal") {
      depth += value.split("[").length - value.split("]").length;
      text += value;
    } else if (depth > 0) {
      running.state.env.set(`__subscript_${at}`, value);
      text += `$__subscript_${at}`;
    } else {
      // These are a syntax error in Bash, as `@` is here.
      text += value.replace(/[$`'"\\]/g, "@");
    }
  });
  return text;
}

/** @typedef {(tree: Shell.Node) => void} Prepare */

/** Without its text, just-bash cannot parse it again. @param {Shell.Node} expression @param {Prepare} prepare */
function prepared(expression, prepare) {
  const tree = { type: "ArithmeticExpression", expression };
  prepare(tree);
  return tree.expression;
}

/**
 * Gives `(EXPAND, RESULT)`. EXPAND is a substitution that the shell answers by expanding `words` for `receive`, and
 * reading RESULT parses what has been received.
 * @param {string} source @param {Prepare} prepare @returns {Shell.Node}
 */
function expanding(source, prepare) {
  const words = piecesOf(source);
  for (const word of words) prepare(word);
  let text = "";
  const receive = (/** @type {string[]} */ values) => void (text = joined(words, values).trim() || "0");
  const parsed = () => {
    const { originalText, expression } = parseArithmetic(` ${text} `);
    // A value has closed the brackets.
    const isCutShort = originalText?.trim() !== text;
    return prepared(isCutShort ? parseArithmetic("@").expression : expression, prepare);
  };
  const left = { type: "ArithCommandSubst", command: { words, receive } };
  return Object.defineProperty({ type: "ArithBinary", operator: ",", left }, "right", { get: parsed });
}

/** @param {Shell.Node} node */
export const hasExpansions = ({ type, originalText }) =>
  type === "ArithmeticExpression" && /[$`]/.test(originalText ?? "");

/** @param {Shell.Node} node An `ArithmeticExpression`. @param {Prepare} prepare */
export function expandBeforeParsing(node, prepare) {
  /** @type {string} */
  const source = node.originalText;
  // Parsing each time would cost several times the fuel.
  const plain = /[$`"]/.test(source.replace(PLAIN, "")) ? undefined : prepared(node.expression, prepare);
  const names = Array.from(source.matchAll(PLAIN), ([, bare, braced]) => bare ?? braced).filter(Boolean);
  const holdsInteger = (/** @type {string} */ name) => INTEGER.test(running.state.env.get(name) ?? "");
  /** @type {Shell.Node | undefined} */
  let general;
  const choose = () => (plain && names.every(holdsInteger) ? plain : (general ??= expanding(source, prepare)));
  node.originalText = undefined;
  Object.defineProperty(node, "expression", { get: choose, enumerable: false });
}
