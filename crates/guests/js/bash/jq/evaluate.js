// Runs a filter's tree. Each filter is a generator of its outputs.

import { Lack } from "../ending.js";
import { UsageError } from "../programs/options.js";
import { FUNCTIONS } from "./functions.js";
import { JqError } from "./json.js";
import { parseDefinition } from "./parser.js";
import { PRELUDE } from "./prelude.js";
import { asArray, asNumber, asString, deletePaths, described, fail, getPath, index } from "./values.js";
import { isTrue, keysOf, OPERATORS, setPath } from "./values.js";

/** @typedef {import("./parser.js").Node} Node */
/** A variable, function or label, and those outside it. @typedef {{name: string, value: any, outer?: Scope}} Scope */
/** @typedef {(node: Node, input: any, scope: Scope) => Iterable<any>} Rule */

/** Inside `path(…)` and on the left of an assignment, values go about with their paths. */
class Located {
  /** @param {any[]} path @param {any} value */
  constructor(path, value) {
    this.path = path;
    this.value = value;
  }
}

/** @param {any} item */
const plain = (item) => (item instanceof Located ? item.value : item);
/** @param {any} item @param {any} key */
const descend = (item, key) =>
  item instanceof Located ? new Located([...item.path, key], index(item.value, key)) : index(item, key);

/** @type {Rule} */
export const evaluate = (node, input, scope) => RULES[node.type](node, input, scope);
/** @type {Rule} */
const valuesOf = (node, input, scope) => evaluate(node, plain(input), scope);

/** @type {Rule} */
function* pathsOf(node, input, scope) {
  for (const item of evaluate(node, new Located([], plain(input)), scope)) {
    yield item instanceof Located ? item.path : fail(`Invalid path expression with result ${described(item)}`);
  }
}

/** @param {Scope | undefined} scope @param {string} name */
function find(scope, name) {
  while (scope !== undefined && scope.name !== name) scope = scope.outer;
  return scope;
}

/** @param {Scope} scope @param {string} name */
function lookUp(scope, name) {
  const found = find(scope, name);
  if (found) return found.value;
  throw name === "$__loc__" ? new Lack("`$__loc__` in jq") : new UsageError(`error: ${name} is not defined`, 3);
}

/** @param {any} pattern @param {any} value @param {Scope} scope @returns {Generator<Scope>} */
function* matches({ name, parts = [] }, value, scope) {
  if (name) scope = { name, value, outer: scope };
  if (parts.length === 0) return yield scope;
  const [[keyNode, first], ...rest] = parts;
  for (const key of evaluate(keyNode, value, scope)) {
    for (const inner of matches(first, index(value, key), scope)) yield* matches({ parts: rest }, value, inner);
  }
}

/** @param {Node} node @param {any} input @param {Scope} scope */
function* bindings({ source, pattern }, input, scope) {
  for (const value of valuesOf(source, input, scope)) yield* matches(pattern, plain(value), scope);
}

/**
 * Each way to take one output of each node. The last varies fastest.
 * @param {Node[]} nodes @param {any} input @param {Scope} scope @returns {Generator<any[]>}
 */
function* combinations(nodes, input, scope, chosen = /** @type {any[]} */ ([])) {
  if (chosen.length === nodes.length) return yield chosen;
  for (const value of valuesOf(nodes[chosen.length], input, scope))
    yield* combinations(nodes, input, scope, [...chosen, value]);
}

/**
 * @param {any} value @param {Iterable<any[]>} paths
 * @param {(old: any) => Iterable<any>} change With no output, it deletes.
 */
function updated(value, paths, change) {
  const removed = [];
  for (const path of paths) {
    const [replacement] = change(getPath(value, path));
    if (replacement === undefined) removed.push(path);
    else value = setPath(value, path, replacement);
  }
  return deletePaths(value, removed);
}

/** @type {Map<string, any>} */
const parsedPrelude = new Map();

/** @param {string} name @param {Scope} scope */
function functionNamed(name, scope) {
  const own = find(scope, name)?.value;
  if (own || !PRELUDE.has(name)) return own;
  if (!parsedPrelude.has(name)) parsedPrelude.set(name, parseDefinition(`${PRELUDE.get(name)};`));
  return { ...parsedPrelude.get(name), scope: find(scope, "$ENV") };
}

/**
 * The functions that are more than one output for some values.
 * @type {Record<string, (args: Node[], input: any, scope: Scope) => Iterable<any>>}
 */
const GENERATORS = {
  "empty/0": () => [],
  "path/1": ([filter], input, scope) => pathsOf(filter, input, scope),
  *"getpath/1"([filter], input, scope) {
    for (const path of valuesOf(filter, input, scope)) yield asArray(path).reduce(descend, input);
  },
  *"range/3"(args, input, scope) {
    for (const bounds of combinations(args, input, scope)) {
      const [from, end, step] = bounds.map(asNumber);
      for (let at = from; step > 0 ? at < end : step < 0 && at > end; at += step) yield at;
    }
  },
  *"inputs/0"(_args, _input, scope) {
    const inputs = lookUp(scope, "inputs");
    for (let next; !(next = inputs.next()).done;) yield next.value;
  },
};

/** @type {Record<string, Rule>} */
const RULES = {
  identity: (_node, input) => [input],
  constant: ({ value }) => [value],
  variable: ({ name }, _input, scope) => [lookUp(scope, name)],
  array: ({ body }, input, scope) => [[...valuesOf(body, input, scope)]],
  *pipe({ left, right }, input, scope) {
    for (const item of evaluate(left, input, scope)) yield* evaluate(right, item, scope);
  },
  *comma({ left, right }, input, scope) {
    yield* evaluate(left, input, scope);
    yield* evaluate(right, input, scope);
  },
  *index({ target, key, isOptional }, input, scope) {
    for (const name of valuesOf(key, input, scope)) {
      for (const item of evaluate(target, input, scope)) {
        let found;
        try {
          found = descend(item, name);
        } catch (error) {
          if (!isOptional || !(error instanceof JqError)) throw error;
          continue;
        }
        yield found;
      }
    }
  },
  *iterate({ target, isOptional }, input, scope) {
    for (const item of evaluate(target, input, scope)) {
      const value = plain(item);
      if (typeof value === "object" && value !== null) for (const key of keysOf(value)) yield descend(item, key);
      else if (!isOptional) fail(`Cannot iterate over ${described(value)}`);
    }
  },
  *object({ fields }, input, scope) {
    for (const chosen of combinations(fields.flat(), input, scope)) {
      const object = new Map();
      for (let at = 0; at < chosen.length; at += 2) object.set(asString(chosen[at]), chosen[at + 1]);
      yield object;
    }
  },
  *negate({ operand }, input, scope) {
    for (const value of valuesOf(operand, input, scope)) yield typeof value === "bigint" ? -value : -asNumber(value);
  },
  *operate({ operator, left, right }, input, scope) {
    for (const second of valuesOf(right, input, scope)) {
      for (const first of valuesOf(left, input, scope)) yield OPERATORS[operator](first, second);
    }
  },
  *logic({ operator, left, right }, input, scope) {
    for (const first of valuesOf(left, input, scope)) {
      if (isTrue(first) === (operator === "or")) yield isTrue(first);
      else for (const second of valuesOf(right, input, scope)) yield isTrue(second);
    }
  },
  *alternative({ left, right }, input, scope) {
    let hasOutput = false;
    for (const item of evaluate(left, input, scope)) {
      if (!isTrue(plain(item))) continue;
      hasOutput = true;
      yield item;
    }
    if (!hasOutput) yield* evaluate(right, input, scope);
  },
  *assign({ operator, left, right }, input, scope) {
    const update = (/** @type {(old: any) => Iterable<any>} */ change) =>
      updated(plain(input), pathsOf(left, input, scope), change);
    if (operator === "|=") return yield update((old) => evaluate(right, old, scope));
    for (const value of valuesOf(right, input, scope)) {
      if (operator === "//=") yield update((old) => [isTrue(old) ? old : value]);
      else yield update((old) => [operator === "=" ? value : OPERATORS[operator[0]](old, value)]);
    }
  },
  *if({ condition, whenTrue, whenFalse }, input, scope) {
    for (const value of valuesOf(condition, input, scope))
      yield* evaluate(isTrue(value) ? whenTrue : whenFalse, input, scope);
  },
  *try({ body, handler }, input, scope) {
    try {
      yield* evaluate(body, input, scope);
    } catch (error) {
      if (!(error instanceof JqError)) throw error;
      if (handler) yield* evaluate(handler, error.value, scope);
    }
  },
  *bind(node, input, scope) {
    for (const inner of bindings(node, input, scope)) yield* evaluate(node.body, input, inner);
  },
  *reduce(node, input, scope) {
    for (let state of evaluate(node.start, input, scope)) {
      for (const inner of bindings(node, input, scope)) state = [...evaluate(node.update, state, inner)].at(-1) ?? null;
      yield state;
    }
  },
  *foreach(node, input, scope) {
    for (let state of evaluate(node.start, input, scope)) {
      for (const inner of bindings(node, input, scope)) {
        for (state of evaluate(node.update, state, inner)) yield* evaluate(node.extract, state, inner);
      }
    }
  },
  *label({ name, body }, input, scope) {
    const label = Symbol(name);
    try {
      yield* evaluate(body, input, { name, value: label, outer: scope });
    } catch (thrown) {
      if (thrown !== label) throw thrown;
    }
  },
  break({ name }, _input, scope) {
    throw lookUp(scope, name);
  },
  define({ name, parameters, body, rest }, input, scope) {
    /** @type {Scope} */
    const inner = { name, value: null, outer: scope };
    inner.value = { parameters, body, scope: inner };
    return evaluate(rest, input, inner);
  },
  *call({ name, args }, input, scope) {
    const defined = functionNamed(name, scope);
    if (defined) {
      let inner = defined.scope;
      for (const [at, parameter] of defined.parameters.entries()) {
        inner = { name: parameter, value: { parameters: [], body: args[at], scope }, outer: inner };
      }
      return yield* evaluate(defined.body, input, inner);
    }
    if (Object.hasOwn(GENERATORS, name)) return yield* GENERATORS[name](args, input, scope);
    if (!Object.hasOwn(FUNCTIONS, name)) throw new Lack(`the function \`${name}\` of jq`);
    for (const values of combinations(args, input, scope)) yield FUNCTIONS[name](plain(input), ...values);
  },
};
