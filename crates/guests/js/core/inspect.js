// Shows a value as Node's `util.inspect` does.

import { ownFrames } from "./errors.js";
import { layOut, quote } from "./layout.js";

export const CUSTOM_INSPECT = Symbol.for("nodejs.util.inspect.custom");

const DEFAULTS = { depth: 2, breakLength: 80, compact: 3, maxArrayLength: 100, maxStringLength: 10_000, sorted: false };

/**
 * @typedef {typeof DEFAULTS & {indent: number, latestLevel: number, parents: object[], cycles: object[]}} Context
 * @typedef {{label: string, brackets?: string, items?: () => string[], standsAlone?: boolean}} Shape
 */

/** @param {unknown} value @param {Record<string, any>} [options] @returns {string} */
export function inspect(value, options) {
  /** @type {any} */
  const context = { ...DEFAULTS, indent: 0, latestLevel: 0, parents: [], cycles: [] };
  for (const [name, setting] of Object.entries(options ?? {})) {
    if (name in DEFAULTS && setting !== undefined) context[name] = setting ?? Infinity;
  }
  return show(context, value);
}

/** @param {number} count @param {string} noun */
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Context} context @param {any} value @returns {string} */
function show(context, value) {
  if (typeof value === "string") return showString(context, value);
  if (typeof value === "bigint") return `${value}n`;
  if (Object(value) !== value) return Object.is(value, -0) ? "-0" : String(value);
  if (typeof value[CUSTOM_INSPECT] === "function" && value.constructor?.prototype !== value) {
    const depth = context.depth - context.parents.length;
    const shown = value[CUSTOM_INSPECT](depth, { ...DEFAULTS, depth, stylize: String }, inspect);
    if (typeof shown === "string") return indented(context, shown);
    if (shown !== value) return show(context, shown);
  }
  if (!context.parents.includes(value)) return showObject(context, value);
  if (!context.cycles.includes(value)) context.cycles.push(value);
  return `[Circular *${context.cycles.indexOf(value) + 1}]`;
}

/** @param {Context} context @param {string} text */
const indented = (context, text) => text.replaceAll("\n", `\n${" ".repeat(context.indent)}`);

/** @param {Context} context @param {unknown} value */
function showNested(context, value) {
  context.indent += 2;
  const shown = show(context, value);
  context.indent -= 2;
  return shown;
}

/** @param {Context} context @param {string} text */
function showString(context, text) {
  const kept = text.slice(0, context.maxStringLength);
  const rest = kept.length < text.length ? `... ${plural(text.length - kept.length, "more character")}` : "";
  const fits = kept.length <= Math.max(16, context.breakLength - context.indent - 4);
  return (
    (fits
      ? quote(kept)
      : indented(
          context,
          kept
            .split(/(?<=\n)/)
            .map(quote)
            .join(" +\n  "),
        )) + rest
  );
}

/** @param {object} value */
function classOf(value) {
  for (let holder = Object.getPrototypeOf(value); holder !== null; holder = Object.getPrototypeOf(holder)) {
    const name = Object.getOwnPropertyDescriptor(holder, "constructor")?.value?.name;
    if (name) return String(name);
  }
  return undefined;
}

/** @param {any} value @returns {value is ArrayLike<unknown>} */
const isList = (value) => Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));

/** @param {any} value */
function keysOf(value) {
  // Listing the indices of a long array costs far more than showing its first items.
  if (isList(value) && value.length > 1000) return [];
  let keys = Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
  if (isList(value) || value instanceof String) keys = keys.filter((key) => !/^\d+$/.test(String(key)));
  if (!(value instanceof Error)) return keys;
  const hidden = ["cause", "errors"].filter((key) => Object.hasOwn(value, key) && !keys.includes(key));
  return [...keys.filter((key) => key !== "name" && key !== "message" && key !== "stack"), ...hidden];
}

/** @param {Context} context @param {any} value */
function showObject(context, value) {
  const { label, brackets = "{}", items, standsAlone } = shapeOf(context, value);
  const keys = keysOf(value);
  if (keys.length === 0 && !items) return standsAlone ? label : `${label} ${brackets}`.trimStart();
  const level = context.parents.length;
  if (level > context.depth) return `[${classOf(value) ?? "Object: null prototype"}]`;

  context.parents.push(value);
  context.latestLevel = level;
  const entries = items?.() ?? [];
  const properties = keys.map((key) => showProperty(context, value, key));
  context.parents.pop();
  const reference = context.cycles.includes(value) ? `<ref *${context.cycles.indexOf(value) + 1}> ` : "";
  return layOut(context, {
    opening: reference + `${label} ${brackets[0]}`.trimStart(),
    closing: brackets[1],
    entries: [...entries, ...(context.sorted ? properties.toSorted() : properties)],
    list: isList(value) ? value : undefined,
    height: context.latestLevel - level,
  });
}

/** @param {Context} context @param {object} owner @param {string | symbol} key */
function showProperty(context, owner, key) {
  const { value, get, set, enumerable } = Object.getOwnPropertyDescriptor(owner, key) ?? {};
  const name = typeof key === "symbol" || /^[A-Za-z_]\w*$/.test(key) ? String(key) : quote(key);
  const accessors = [get && "Getter", set && "Setter"].filter(Boolean).join("/");
  return `${enumerable ? name : `[${name}]`}: ${accessors ? `[${accessors}]` : showNested(context, value)}`;
}

/** @param {Context} context @param {any} value @returns {Shape} */
function shapeOf(context, value) {
  const name = classOf(value);
  const text = textOf(context, value, name);
  if (text !== undefined) return { label: text, standsAlone: true };
  if (isList(value)) {
    const label = name === "Array" ? "" : `${name}(${value.length})`;
    return { label, brackets: "[]", items: value.length > 0 ? () => listItems(context, value) : undefined };
  }
  if (value instanceof Map || value instanceof Set) {
    return { label: `${name}(${value.size})`, items: value.size > 0 ? () => members(context, value) : undefined };
  }
  const tag = value[Symbol.toStringTag];
  const suffix = typeof tag === "string" && tag !== name ? ` [${tag}]` : "";
  const label = name === "Object" && !suffix ? "" : (name ?? "[Object: null prototype]") + suffix;
  if (value instanceof WeakMap || value instanceof WeakSet) return { label, items: () => ["<items unknown>"] };
  // The engine does not tell a promise's state.
  if (value instanceof Promise) return { label, items: () => ["<state unknown>"] };
  if (!(value instanceof ArrayBuffer)) return { label };
  const contents = `[Uint8Contents]: <${showBytes(new Uint8Array(value), context.maxArrayLength)}>`;
  return { label, items: () => [contents, `[byteLength]: ${value.byteLength}`] };
}

/** @param {Uint8Array} bytes @param {number} limit */
export function showBytes(bytes, limit) {
  const pairs = Array.from(bytes.subarray(0, limit), (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  return bytes.length > limit ? `${pairs} ... ${plural(bytes.length - limit, "more byte")}` : pairs;
}

/**
 * The text of an object that is shown without brackets.
 * @param {Context} context @param {any} value @param {string | undefined} name
 */
function textOf(context, value, name) {
  if (typeof value === "function") {
    if (!/^class[\s{]/.test(Function.prototype.toString.call(value))) {
      return `[${name}${value.name ? `: ${value.name}` : " (anonymous)"}]`;
    }
    const parent = Object.getPrototypeOf(value).name;
    return `[class ${value.name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
  }
  if (value instanceof Error) {
    const title = value.name === "Error" && name?.endsWith("Error") ? name : value.name;
    const heading = value.message ? `${title}: ${value.message}` : `${title}`;
    const frames = ownFrames(value.stack).trimEnd();
    return indented(context, frames ? `${heading}\n${frames}` : `[${heading}]`);
  }
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString();
  if (value instanceof RegExp) return String(value);
  const isBoxed = [Number, String, Boolean, BigInt, Symbol].some((type) => value instanceof type);
  return isBoxed ? `[${name}: ${show(context, value.valueOf())}]` : undefined;
}

/** @param {Context} context @param {ArrayLike<unknown>} list */
function listItems(context, list) {
  const items = [];
  let index = 0;
  while (index < list.length && items.length < context.maxArrayLength) {
    const start = index;
    while (index < list.length && !(index in list)) index++;
    items.push(index > start ? `<${plural(index - start, "empty item")}>` : showNested(context, list[index++]));
  }
  return index < list.length ? [...items, `... ${plural(list.length - index, "more item")}`] : items;
}

/** @param {Context} context @param {Map<unknown, unknown> | Set<unknown>} collection */
function members(context, collection) {
  const items = [];
  for (const [key, value] of collection.entries()) {
    if (items.length === context.maxArrayLength) {
      return [...items, `... ${plural(collection.size - items.length, "more item")}`];
    }
    items.push((collection instanceof Map ? `${showNested(context, key)} => ` : "") + showNested(context, value));
  }
  return items;
}

/**
 * Makes instances of a class with private state show as its name and `contents`.
 * @template T
 * @param {{prototype: T, name: string}} type
 * @param {(instance: T) => unknown} [contents]
 */
export function showAs({ prototype, name }, contents) {
  Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
  if (contents === undefined) return;
  /** @this {T} @param {number} depth */
  function value(depth) {
    return depth < 0 ? `[${name}]` : `${name} ${inspect(contents?.(this), { depth }).replace(/^Map\(\d+\) /, "")}`;
  }
  Object.defineProperty(prototype, CUSTOM_INSPECT, { value, configurable: true, writable: true });
}
