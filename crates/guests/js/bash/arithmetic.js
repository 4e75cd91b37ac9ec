// just-bash calculates in doubles, and its bitwise operators have 32 bits, where Bash has 64 for all.

import { refuse, warnOnce } from "./ending.js";

/** @type {Record<string, (left: bigint, right: bigint) => bigint>} */
const OPERATIONS = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
  "**": (left, right) => left ** (right > 64n ? 64n + (right % 2n) : right),
  "<<": (left, right) => left << (right & 63n),
  ">>": (left, right) => left >> (right & 63n),
  "&": (left, right) => left & right,
  "|": (left, right) => left | right,
  "^": (left, right) => left ^ right,
};

/** Holds the operands for a moment. The interpreter's hooks keep it up to date. */
export const running = { state: /** @type {{env: Map<string, string>}} */ ({ env: new Map() }) };
let count = 0;

/** @param {string} name */
function take(name) {
  const { env } = running.state;
  const value = Number(env.get(name));
  env.delete(name);
  return value;
}

/** @param {string} operator @param {number} left @param {number} right */
function calculate(operator, left, right) {
  const value = Number(OPERATIONS[operator](BigInt(left), BigInt(right)));
  const isRounded = !Number.isSafeInteger(left) || !Number.isSafeInteger(right);
  // Dividing or subtracting times in nanoseconds is common, and loses nothing that matters.
  if (!Number.isSafeInteger(value) || (isRounded && !"-/".includes(operator))) void refuse("arithmetic beyond 2^53");
  else if (isRounded) warnOnce("a number beyond 2^53 was rounded in arithmetic");
  return value;
}

/**
 * Makes an operation into `(a = LEFT, b = RIGHT, RESULT)`, where reading RESULT calculates it exactly.
 * @param {Shell.Node} node
 */
export function checkArithmetic(node) {
  if (node.type === "ArithmeticExpression" && node.expression.type === "ArithVariable") {
    node.expression = {
      type: "ArithBinary",
      operator: "+",
      left: node.expression,
      right: { type: "ArithNumber", value: 0 },
    };
    checkArithmetic(node.expression);
  }
  if (node.type === "ArithAssignment" && node.operator !== "=" && !node.subscript && node.stringKey === undefined) {
    const left = { type: "ArithVariable", name: node.variable };
    node.value = { type: "ArithBinary", operator: node.operator.slice(0, -1), left, right: node.value };
    node.operator = "=";
    checkArithmetic(node.value);
  }
  if (node.type !== "ArithBinary" || !Object.hasOwn(OPERATIONS, node.operator)) return;
  const { operator } = node;
  const names = [`__operand_${count++}`, `__operand_${count++}`];
  const [left, right] = [node.left, node.right].map((value, side) => ({
    type: "ArithAssignment",
    operator: "=",
    variable: names[side],
    value,
  }));
  // The result is chosen once both are known, so that just-bash still reports a division by zero itself.
  const choose = () => {
    const [first, second] = names.map(take);
    const isInvalid = "/%".includes(operator) ? second === 0 : operator === "**" && second < 0;
    const number = (/** @type {number} */ value) => ({ type: "ArithNumber", value });
    return isInvalid
      ? { type: "ArithBinary", operator, left: number(first), right: number(second) }
      : number(calculate(operator, first, second));
  };
  Object.assign(node, { operator: ",", left: { type: "ArithBinary", operator: ",", left, right } });
  Object.defineProperty(node, "right", { get: choose, enumerable: false });
}
