// Text in typed pieces, as `formatToParts` gives it.

/** @typedef {{type: string, value: string, unit?: string, source?: string}} Part */

/** @param {Part[]} parts */
export function joinParts(parts) {
  let text = "";
  for (let index = 0; index < parts.length; index++) text += parts[index].value;
  return text;
}

/**
 * Drops empty literals, and joins those that are neighbours.
 * @param {Part[]} parts
 */
export function mergeLiterals(parts) {
  /** @type {Part[]} */
  const merged = [];
  for (const part of parts) {
    const last = merged.at(-1);
    if (part.type === "literal" && last?.type === "literal" && last.source === part.source) last.value += part.value;
    else if (part.value !== "") merged.push(part);
  }
  return merged;
}

/**
 * Puts `values` in the places `{0}`, `{1}` and `{2}` of one of CLDR's patterns.
 * @param {string} pattern @param {string[]} values
 */
export const fill = (pattern, ...values) => pattern.replace(/\{(\d)\}/g, (_, index) => values[index]);
