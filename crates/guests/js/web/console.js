// Every method writes to the step's one log.

import { log, millisecondsSinceStart } from "../core/abi.js";
import { ownFrames } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import { format } from "../support/format.js";

let indentation = "";
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const stopwatches = new Map();

/** @param {unknown[]} values */
function print(...values) {
  const text = format(...values);
  log(`${indentation ? indentation + text.replaceAll("\n", `\n${indentation}`) : text}\n`.toWellFormed());
}

/** @param {unknown[]} label */
function group(...label) {
  if (label.length > 0) print(...label);
  indentation += "  ";
}

/** @param {string} label @param {unknown[]} values */
function timeLog(label = "default", ...values) {
  const start = stopwatches.get(label);
  if (start === undefined) return print(`Warning: No such label '${label}'`);
  const elapsed = millisecondsSinceStart() - start;
  print(
    "%s: %s",
    label,
    elapsed < 1000 ? `${Number(elapsed.toFixed(3))}ms` : `${(elapsed / 1000).toFixed(3)}s`,
    ...values,
  );
}

/** @param {unknown} value */
function cellOf(value) {
  const isWide = typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length > 2;
  return inspect(value, { depth: isWide ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

/** @param {any} data @param {string[]} [wanted] @returns {string[][]} The heading, then the rows. */
function gridOf(data, wanted) {
  if (data instanceof Map || data instanceof Set) {
    const rows = [...data].map((item, index) => [`${index}`, ...(data instanceof Map ? item : [item]).map(cellOf)]);
    return [["(iteration index)", ...(data instanceof Map ? ["Key"] : []), "Values"], ...rows];
  }
  const rows = Object.entries(data);
  const isRecord = (/** @type {unknown} */ row) => Object(row) === row;
  const columns = wanted ?? [...new Set(rows.flatMap(([, row]) => (isRecord(row) ? Object.keys(row) : [])))];
  const hasValues = !wanted && rows.some(([, row]) => !isRecord(row));
  const body = rows.map(([index, row]) => [
    index,
    ...columns.map((column) => (isRecord(row) && Object.hasOwn(row, column) ? cellOf(row[column]) : "")),
    ...(hasValues ? [isRecord(row) ? "" : cellOf(row)] : []),
  ]);
  return [["(index)", ...columns, ...(hasValues ? ["Values"] : [])], ...body];
}

/** @param {unknown} data @param {string[]} [columns] */
function table(data, columns) {
  if (typeof data !== "object" || data === null) return print(data);
  const grid = gridOf(data, columns);
  const widths = grid[0].map((_, column) => grid.reduce((width, row) => Math.max(width, row[column].length), 0));
  const [heading, ...rows] = grid.map((row) => `│ ${row.map((cell, at) => cell.padEnd(widths[at])).join(" │ ")} │`);
  const [top, middle, bottom] = ["┌┬┐", "├┼┤", "└┴┘"].map(([left, joint, right]) => {
    return left + widths.map((width) => "─".repeat(width + 2)).join(joint) + right;
  });
  print([top, heading, middle, ...rows, bottom].join("\n"));
}

export const console = {
  log: print,
  info: print,
  warn: print,
  error: print,
  debug: print,
  dirxml: print,
  table,
  group,
  groupCollapsed: group,
  groupEnd: () => void (indentation = indentation.slice(2)),
  // A log is not a terminal, so there is nothing to clear.
  clear() {},
  /** @param {unknown} value @param {object} [options] */
  dir: (value, options) => print(inspect(value, options)),
  /** @param {unknown[]} values */
  trace: (...values) =>
    print(`Trace${values.length > 0 ? ": " : ""}${format(...values)}\n${ownFrames(new Error().stack)}`.trimEnd()),
  /** @param {unknown} condition @param {unknown[]} values */
  assert(condition, ...values) {
    if (!condition) print(values.length > 0 ? `Assertion failed: ${format(...values)}` : "Assertion failed");
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    print(`${label}: ${counts.get(label)}`);
  },
  countReset: (label = "default") => void counts.delete(label),
  time: (label = "default") => void stopwatches.set(label, millisecondsSinceStart()),
  timeLog,
  timeEnd(label = "default") {
    timeLog(label);
    stopwatches.delete(label);
  },
};
