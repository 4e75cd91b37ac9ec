// Reads options as ECMA-402 says: each once, in a fixed order, and with an error for a value that is not allowed.

/** @typedef {Record<string, any>} Options */

export const WIDTHS = ["long", "short", "narrow"];

/**
 * For the older constructors, which take any value but `null`.
 * @param {unknown} options
 * @returns {Options}
 */
export function coerceOptions(options) {
  if (options === null) throw new TypeError("options must be an object");
  return options === undefined ? Object.create(null) : Object(options);
}

/** @param {unknown} options @returns {Options} */
export function requireOptions(options) {
  if (options !== undefined && Object(options) !== options) throw new TypeError("options must be an object");
  return coerceOptions(options);
}

/** @param {string} name @param {unknown} value */
export const outOfRange = (name, value) =>
  new RangeError(`Value ${value} out of range for Intl options property ${name}`);

/**
 * @param {Options} options @param {string} name
 * @param {string[] | RegExp} [allowed]
 * @param {string} [fallback]
 * @returns {any}
 */
export function stringOption(options, name, allowed, fallback) {
  const given = options[name];
  if (given === undefined) return fallback;
  const value = `${given}`;
  if (allowed && !(Array.isArray(allowed) ? allowed.includes(value) : allowed.test(value)))
    throw outOfRange(name, value);
  return value;
}

/** @param {Options} options @param {string} name */
export function booleanOption(options, name) {
  const given = options[name];
  return given === undefined ? undefined : Boolean(given);
}

/**
 * @param {any} given @param {string} name @param {number} least @param {number} most
 * @param {number} [fallback]
 * @returns {any}
 */
export function integerIn(given, name, least, most, fallback) {
  if (given === undefined) return fallback;
  const value = +given;
  if (!(value >= least && value <= most)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(value) + 0;
}

/**
 * An option that can also be a keyword of a language tag, such as `calendar`.
 * @param {Options} options @param {string} name
 * @returns {string | undefined}
 */
export const keywordOption = (options, name) =>
  stringOption(options, name, /^[a-z\d]{3,8}(-[a-z\d]{3,8})*$/i)?.toLowerCase();

/**
 * Both matchers give the same here.
 * @param {Options} options
 */
export const checkMatcher = (options) => stringOption(options, "localeMatcher", ["lookup", "best fit"]);

/**
 * A copy without the members that are `undefined`.
 * @param {Options} options
 * @returns {Options}
 */
export const defined = (options) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
