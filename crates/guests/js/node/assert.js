import { inspect } from "../core/inspect.js";
import { isDeepEqual, isLooselyEqual } from "../support/deep-equal.js";
import { guarded } from "../support/missing.js";

/** @typedef {string | Error | undefined} Message */

class AssertionError extends Error {
  name = "AssertionError";
  code = "ERR_ASSERTION";

  /** @param {{message?: string, actual?: unknown, expected?: unknown, operator?: string}} details */
  constructor({ message, actual, expected, operator }) {
    super(message ?? `${operator} failed for ${inspect(actual)} and ${inspect(expected)}`);
    Object.assign(this, { actual, expected, operator });
  }
}

/** @param {Message} message @param {object} [details] @returns {never} */
function raise(message, details) {
  throw message instanceof Error ? message : new AssertionError({ message, ...details });
}

/** @type {Record<string, (actual: any, expected: any) => boolean>} */
const COMPARISONS = {
  equal: isLooselyEqual,
  strictEqual: Object.is,
  deepEqual: (actual, expected) => isDeepEqual(actual, expected, false),
  deepStrictEqual: (actual, expected) => isDeepEqual(actual, expected, true),
  match: (actual, pattern) => typeof actual === "string" && pattern.test(actual),
};

/** @type {Record<string, Function>} */
const comparisons = {};
for (const [name, holds] of Object.entries(COMPARISONS)) {
  const opposite = (name === "match" ? "doesNot" : "not") + name[0].toUpperCase() + name.slice(1);
  for (const operator of [name, opposite]) {
    /** @param {unknown} actual @param {unknown} expected @param {Message} message */
    comparisons[operator] = (actual, expected, message) => {
      if (holds(actual, expected) !== (operator === name)) raise(message, { actual, expected, operator });
    };
  }
}

/** @param {any} error @param {any} expected A pattern, a class, a predicate or properties. */
function fits(error, expected) {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype !== undefined && error instanceof expected) return true;
    return expected !== Error && !(expected.prototype instanceof Error) && expected(error) === true;
  }
  return [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])].every((key) => {
    const [found, wanted] = [error?.[key], expected[key]];
    return wanted instanceof RegExp && typeof found === "string"
      ? wanted.test(found)
      : isDeepEqual(found, wanted, true);
  });
}

/**
 * @param {{error: unknown} | undefined} thrown
 * @param {string} operator
 * @param {any[]} rest What is expected, and a message.
 */
function expectFailure(thrown, operator, rest) {
  const [expected, message] = typeof rest[0] === "string" ? [undefined, rest[0]] : rest;
  if (!thrown) raise(message ?? `Missing expected ${operator === "throws" ? "exception" : "rejection"}.`, { operator });
  else if (expected && !fits(thrown.error, expected)) raise(message, { actual: thrown.error, expected, operator });
}

/** @param {Function} action */
function thrownBy(action) {
  if (typeof action !== "function") throw new TypeError("expected a function");
  try {
    action();
    return undefined;
  } catch (error) {
    return { error };
  }
}

/** @param {any} action A promise, or a function that returns one. */
const rejectionOf = (action) =>
  Promise.resolve(typeof action === "function" ? action() : action).then(
    () => undefined,
    (error) => ({ error }),
  );

/** @param {{error: unknown} | undefined} thrown */
const expectSuccess = (thrown) => thrown && raise(`Got unwanted exception: ${thrown.error}`, { actual: thrown.error });

/** @param {unknown} value @param {Message} [message] */
function ok(value, message) {
  if (!value)
    raise(message ?? "The expression evaluated to a falsy value", { actual: value, expected: true, operator: "==" });
}

const members = {
  ...comparisons,
  AssertionError,
  ok,
  /** @param {Message} message */
  fail: (message = "Failed") => raise(message, { operator: "fail" }),
  /** @param {unknown} error */
  ifError: (error) => expectSuccess(error === undefined || error === null ? undefined : { error }),
  /** @param {Function} action @param {unknown[]} rest */
  throws: (action, ...rest) => expectFailure(thrownBy(action), "throws", rest),
  /** @param {Function} action */
  doesNotThrow: (action) => expectSuccess(thrownBy(action)),
  /** @param {unknown} action @param {unknown[]} rest */
  rejects: async (action, ...rest) => expectFailure(await rejectionOf(action), "rejects", rest),
  /** @param {unknown} action */
  doesNotReject: async (action) => expectSuccess(await rejectionOf(action)),
};

const strict = guarded(
  "node:assert/strict",
  Object.assign(ok.bind(undefined), members, {
    equal: comparisons.strictEqual,
    notEqual: comparisons.notStrictEqual,
    deepEqual: comparisons.deepStrictEqual,
    notDeepEqual: comparisons.notDeepStrictEqual,
  }),
);
Object.assign(strict, { strict });

export default guarded("node:assert", Object.assign(ok, members, { strict }));
