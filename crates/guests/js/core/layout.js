// Quotes and line breaks for `inspect`, where Node puts them.

/** @typedef {import("./inspect.js").Context} Context */

/** @type {Record<string, string>} */
const ESCAPES = { "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r", "\\": "\\\\" };
const MAX_COLUMNS = 15;
const MAX_ITEMS_ON_ONE_LINE = 6;
/** A comma and a space. */
const GAP = 2;

/** @param {string} character */
function escape(character) {
  const code = character.charCodeAt(0).toString(16);
  return ESCAPES[character] ?? (code.length > 2 ? `\\u${code}` : `\\x${code.toUpperCase().padStart(2, "0")}`);
}

/** @param {string} text */
export function quote(text) {
  const mark = ["'", '"', "`"].find((candidate) => !text.includes(candidate)) ?? "'";
  return mark + text.replace(/[\\\p{Cc}\p{Cs}]/gu, escape).replaceAll(mark, `\\${mark}`) + mark;
}

/**
 * @param {Context} context
 * @param {{opening: string, closing: string, entries: string[], list?: ArrayLike<unknown>, height: number}} object
 *   `height` counts the levels of objects in the last entry that has any.
 */
export function layOut(context, { opening, closing, entries, list, height }) {
  const compact = Number(context.compact);
  const isLongList = list !== undefined && compact > 0 && entries.length > MAX_ITEMS_ON_ONE_LINE;
  const lines = isLongList ? inColumns(context, entries, list) : entries;
  if (lines.length === entries.length && (height < compact || /** @type {unknown} */ (context.compact) === true)) {
    const width = entries.reduce((sum, entry) => sum + entry.length + GAP, context.indent + opening.length + 10);
    if (width <= context.breakLength && ![opening, ...entries].some((text) => text.includes("\n"))) {
      return `${opening} ${entries.join(", ")} ${closing}`;
    }
  }
  const newline = `\n${" ".repeat(context.indent)}`;
  return `${opening}${newline}  ${lines.join(`,${newline}  `)}${newline}${closing}`;
}

/**
 * Arranges short items of similar width as a block that looks roughly square.
 * @param {Context} context @param {string[]} entries @param {ArrayLike<unknown>} list
 */
function inColumns(context, entries, list) {
  const cells = list.length > context.maxArrayLength ? entries.slice(0, -1) : entries;
  const total = cells.reduce((sum, cell) => sum + cell.length + GAP, 0);
  const widest = cells.reduce((width, cell) => Math.max(width, cell.length + GAP), 0);
  const areSimilar = total / widest > 5 || widest <= 6 + GAP;
  if (!areSimilar || widest * 3 + context.indent >= context.breakLength) return entries;

  const typical = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1);
  const square = Math.round(Math.sqrt(2.5 * typical * cells.length) / typical);
  const fitting = Math.floor((context.breakLength - context.indent) / widest);
  const columns = Math.min(square, fitting, context.compact * 4, MAX_COLUMNS);
  if (columns <= 1) return entries;

  const widths = Array.from({ length: columns }, () => 0);
  cells.forEach((cell, index) => (widths[index % columns] = Math.max(widths[index % columns], cell.length)));
  const areNumbers = entries.every((_, index) => ["number", "bigint"].includes(typeof list[index]));
  const rows = [];
  for (let start = 0; start < cells.length; start += columns) {
    const row = cells.slice(start, start + columns).map((cell, column) => {
      return areNumbers ? `${cell.padStart(widths[column])}, ` : `${cell}, `.padEnd(widths[column] + GAP);
    });
    rows.push(row.join("").trimEnd().slice(0, -1));
  }
  return [...rows, ...entries.slice(cells.length)];
}
