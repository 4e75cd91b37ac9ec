// URLs are parsed by the host. Query strings are handled here.

import { parse, queryText } from "../core/abi.js";
import { codedError } from "../support/coded-error.js";
import { markMissing } from "../support/missing.js";
import { percentDecode } from "../support/percent.js";
import { defineInterface, requireArguments } from "./interfaces.js";
import { ENTRIES, Iteration, Pairs, pairsIn } from "./pairs.js";

const SETTABLE = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

/** @param {unknown} value */
const text = (value) => `${value}`.toWellFormed();

/** @param {string} component */
const encode = (component) =>
  encodeURIComponent(component).replace(/%20|[!'()~]/g, (found) => {
    return found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`;
  });

/** @param {string} query @returns {[string, string][]} */
function parseQuery(query) {
  const fields = query.replace(/^\?/, "").replaceAll("+", " ").split("&").filter(Boolean);
  return fields.map((field) => {
    const [name, ...value] = field.split("=");
    return [percentDecode(name), percentDecode(value.join("="))];
  });
}

/** @param {any} source A record, or an iterable of pairs. */
function pairsOf(source) {
  const pairs = pairsIn(source).map(([name, value]) => /** @type {[string, string]} */ ([text(name), text(value)]));
  // Keys of a record that differ only in lone surrogates have become one.
  return source[Symbol.iterator] ? pairs : [...new Map(pairs)];
}

/**
 * Makes `parameters` hold `query` and report changes.
 * @type {(parameters: URLSearchParams, query: string, onChange: () => void) => void}
 */
let connect;

/** @extends {Iteration<string>} */
export class URLSearchParams extends Iteration {
  /** @type {Pairs<string>} */
  #pairs = new Pairs();
  /** @type {(() => void) | undefined} */
  #onChange;

  static {
    connect = (parameters, query, onChange) => {
      parameters.#pairs.list = parseQuery(query);
      parameters.#onChange = onChange;
    };
  }

  /** @param {unknown} source */
  constructor(source = "") {
    super();
    this.#pairs.list = Object(source) === source ? pairsOf(source) : parseQuery(text(source ?? ""));
  }

  get size() {
    return this.#pairs.list.length;
  }

  /** @param {string} name */
  get(name) {
    requireArguments(arguments.length, 1);
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  getAll(name) {
    requireArguments(arguments.length, 1);
    return this.#pairs.valuesOf(text(name));
  }

  /** @param {string} name @param {unknown} [value] */
  has(name, value = undefined) {
    requireArguments(arguments.length, 1);
    return this.getAll(name).some((known) => value === undefined || known === text(value));
  }

  /** @param {string} name @param {unknown} value */
  append(name, value) {
    requireArguments(arguments.length, 2);
    this.#pairs.list.push([text(name), text(value)]);
    this.#onChange?.();
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    requireArguments(arguments.length, 2);
    this.#pairs.replace(text(name), text(value));
    this.#onChange?.();
  }

  /** @param {string} name @param {unknown} [value] */
  delete(name, value = undefined) {
    requireArguments(arguments.length, 1);
    this.#pairs.remove(text(name), value === undefined ? undefined : text(value));
    this.#onChange?.();
  }

  sort() {
    this.#pairs.list = this.#pairs.sorted();
    this.#onChange?.();
  }

  [ENTRIES]() {
    return this.#pairs.entries();
  }

  toString() {
    return this.#pairs.list.map((pair) => pair.map(encode).join("=")).join("&");
  }
}

/** @param {unknown} input @param {unknown} [base] @returns {Record<string, string>} */
function partsOf(input, base) {
  const question = { query: "url", input: text(input), base: base === undefined ? undefined : text(base) };
  try {
    return parse(queryText(question));
  } catch {
    throw Object.assign(codedError(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: question.input });
  }
}

export class URL {
  #parts;
  /** @type {URLSearchParams | undefined} */
  #parameters;

  static {
    for (const field of SETTABLE) {
      /** @type {ThisType<URL>} */
      const accessors = {
        get [field]() {
          return this.#parts[field];
        },
        /** @param {unknown} value */
        set [field](value) {
          this.#change(field, text(value));
          this.#connect();
        },
      };
      Object.defineProperties(this.prototype, Object.getOwnPropertyDescriptors(accessors));
    }
    const shown = ["href", "origin", ...SETTABLE];
    defineInterface(this, (url) => Object.fromEntries(shown.map((name) => [name, url.#parts[name]])));
  }

  /** @param {unknown} input @param {unknown} [base] */
  constructor(input, base = undefined) {
    requireArguments(arguments.length, 1);
    this.#parts = partsOf(input, base);
  }

  /** @param {unknown} input @param {unknown} [base] */
  static parse(input, base = undefined) {
    requireArguments(arguments.length, 1);
    try {
      return new URL(input, base);
    } catch {
      return null;
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  static canParse(input, base = undefined) {
    requireArguments(arguments.length, 1);
    return URL.parse(input, base) !== null;
  }

  /** @param {string} field @param {string} value */
  #change(field, value) {
    this.#parts = parse(queryText({ query: "url_set", href: this.href, field, value }));
  }

  #connect() {
    const parameters = this.#parameters;
    if (parameters) connect(parameters, this.#parts.search, () => this.#change("search", parameters.toString()));
  }

  get href() {
    return this.#parts.href;
  }

  set href(value) {
    this.#parts = partsOf(value);
    this.#connect();
  }

  get origin() {
    return this.#parts.origin;
  }

  get searchParams() {
    if (this.#parameters === undefined) {
      this.#parameters = new URLSearchParams();
      this.#connect();
    }
    return this.#parameters;
  }

  toString() {
    return this.#parts.href;
  }

  toJSON() {
    return this.#parts.href;
  }
}

markMissing("URL", URL, "createObjectURL revokeObjectURL");
defineInterface(URLSearchParams, (parameters) => {
  return new Map([...parameters.keys()].map((name) => [name, parameters.getAll(name).join(", ")]));
});
