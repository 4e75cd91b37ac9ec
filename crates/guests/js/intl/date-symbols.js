// The syntax of date patterns in UTS 35, such as `d 'de' MMMM`. A skeleton is a pattern's fields alone: `dMMMM`.

/** @typedef {{field: string, text?: undefined} | {field?: undefined, text: string}} Token */

/**
 * A skeleton, as the field for each type.
 * @typedef {Record<string, string>} Fields
 */

/**
 * The type that each symbol writes, from the largest to the smallest.
 * @type {Record<string, string>}
 */
export const TYPES = {
  G: "era",
  y: "year",
  Y: "year",
  M: "month",
  L: "month",
  E: "weekday",
  c: "weekday",
  e: "weekday",
  d: "day",
  a: "dayPeriod",
  b: "dayPeriod",
  B: "dayPeriod",
  h: "hour",
  H: "hour",
  K: "hour",
  k: "hour",
  m: "minute",
  s: "second",
  S: "fractionalSecond",
  z: "timeZoneName",
  Z: "timeZoneName",
  O: "timeZoneName",
  v: "timeZoneName",
};

export const DATE_TYPES = ["era", "year", "month", "weekday", "day"];
export const TIME_TYPES = ["dayPeriod", "hour", "minute", "second", "fractionalSecond", "timeZoneName"];

const TOKEN = /'(?:[^']|'')*'|([a-zA-Z])\1*|[^a-zA-Z']+/g;

/**
 * Quoted text is joined with the text around it.
 * @param {string} pattern
 */
export function tokensOf(pattern) {
  /** @type {Token[]} */
  const tokens = [];
  for (const token of pattern.match(TOKEN) ?? []) {
    const text = token[0] !== "'" ? token : token === "''" ? "'" : token.slice(1, -1).replaceAll("''", "'");
    const last = tokens.at(-1);
    if (/^[a-zA-Z]/.test(token)) tokens.push({ field: token });
    else if (last?.text === undefined) tokens.push({ text });
    else last.text += text;
  }
  return tokens;
}

/** @param {string} pattern @param {(field: string, type: string) => string} replace */
export const replaceFields = (pattern, replace) =>
  pattern.replace(TOKEN, (token, symbol) => (symbol ? replace(token, TYPES[symbol]) : token));

/** @param {string} pattern */
export function fieldsOf(pattern) {
  /** @type {Fields} */
  const fields = Object.create(null);
  for (const token of pattern.match(TOKEN) ?? []) {
    const type = TYPES[token[0]];
    if (type) fields[type] = token;
  }
  return fields;
}

/** @param {Fields} fields @param {string[]} types @returns {Fields} */
export function pick(fields, types) {
  const picked = Object.create(null);
  for (const type of types) if (fields[type]) picked[type] = fields[type];
  return picked;
}

/** @param {string} field */
export const isNumeric = (field) => ("MLce".includes(field[0]) ? field.length < 3 : "yYdhHKkmsS".includes(field[0]));
