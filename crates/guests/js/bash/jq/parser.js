// Reads a jq filter into a tree.

import { Lack } from "../ending.js";
import { UsageError } from "../programs/options.js";
import { numberFrom } from "./json.js";

const TOKEN =
  /(?:\s+|#.*)*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[$@.]?[a-zA-Z_]\w*|@\w+|\?\/\/|\/\/=?|\.\.|[-+*/%|=!<>]=|\S|$)/y;
const STRING_PART = /(?:[^"\\]+|\\[^(])*/y;
const NAME = /^[a-zA-Z_]/;
const KEYWORDS = new Set("and or as def if then elif else end reduce foreach try catch label".split(" "));
const ASSIGNMENTS = ["=", "|=", "+=", "-=", "*=", "/=", "%=", "//="];
/** From the loosest to the tightest. */
const LEVELS = [["//"], ASSIGNMENTS, ["or"], ["and"], ["==", "!=", "<", "<=", ">", ">="], ["+", "-"], ["*", "/", "%"]];
const CONSTANTS = new Map(Object.entries({ true: true, false: false, null: null }));

/** @typedef {{type: string} & Record<string, any>} Node */

const IDENTITY = { type: "identity" };
/** @param {any} value */
const constant = (value) => ({ type: "constant", value });
/** @param {string} name @param {Node[]} args */
const call = (name, ...args) => ({ type: "call", name: `${name}/${args.length}`, args });
/** @param {Node} target @param {Node} key */
const indexing = (target, key) => ({ type: "index", target, key });

class Parser {
  end = 0;
  token = "";

  /** @param {string} source */
  constructor(source) {
    this.source = source;
    this.next();
  }

  /** Gives the current token, and moves on. */
  next() {
    const { token } = this;
    TOKEN.lastIndex = this.end;
    this.token = /** @type {RegExpExecArray} */ (TOKEN.exec(this.source))[1];
    this.end = TOKEN.lastIndex;
    return token;
  }

  /** @returns {never} */
  fail() {
    if (["?//", "import", "include"].includes(this.token)) throw new Lack(`\`${this.token}\` in jq`);
    throw new UsageError(
      `error: syntax error, unexpected ${this.token || "end"} at character ${this.end} of the filter`,
      3,
    );
  }

  /** @param {string} token */
  accept(token) {
    return this.token === token && this.next() !== undefined;
  }

  /** @param {string | RegExp} wanted */
  expect(wanted) {
    return (typeof wanted === "string" ? this.token === wanted : wanted.test(this.token)) ? this.next() : this.fail();
  }

  /** @template T @param {string} end @param {T} read What stands before it. */
  closedBy(end, read) {
    this.expect(end);
    return read;
  }

  /** @template T @param {string} separator @param {string} end @param {() => T} readItem */
  list(separator, end, readItem) {
    const items = [];
    while (this.token !== end) {
      items.push(readItem());
      if (!this.accept(separator)) break;
    }
    return this.closedBy(end, items);
  }

  /** @returns {Node} */
  pipe(takesCommas = true) {
    let left = this.binary(0, takesCommas);
    while (takesCommas && this.accept(",")) left = { type: "comma", left, right: this.binary(0, true) };
    return this.accept("|") ? { type: "pipe", left, right: this.pipe(takesCommas) } : left;
  }

  /** @param {number} level @param {boolean} takesCommas @returns {Node} */
  binary(level, takesCommas) {
    if (level === LEVELS.length) {
      const source = this.operand();
      if (!this.accept("as")) return source;
      return { type: "bind", source, pattern: this.closedBy("|", this.pattern()), body: this.pipe(takesCommas) };
    }
    let left = this.binary(level + 1, takesCommas);
    while (LEVELS[level].includes(this.token)) {
      const operator = this.next();
      const type = level === 0 ? "alternative" : level === 1 ? "assign" : level < 4 ? "logic" : "operate";
      left = { type, operator, left, right: this.binary(level === 0 ? 0 : level + 1, takesCommas) };
    }
    return left;
  }

  /** @returns {Node} */
  operand() {
    return this.accept("-") ? { type: "negate", operand: this.operand() } : this.postfix();
  }

  /** @returns {Node} */
  postfix() {
    for (let node = this.term(); ;) {
      if (this.token === "?//") [this.token, this.end] = ["?", this.end - 2];
      if (/^\.[a-zA-Z_]/.test(this.token)) node = indexing(node, constant(this.next().slice(1)));
      else if (this.accept(".")) node = this.token === "[" ? node : indexing(node, this.string());
      else if (this.accept("[")) node = this.closedBy("]", this.subscript(node));
      else if (!this.accept("?")) return node;
      // After an index, `?` covers only that index.
      else node = "target" in node ? { ...node, isOptional: true } : { type: "try", body: node };
    }
  }

  /** @param {Node} target @returns {Node} */
  subscript(target) {
    if (this.token === "]") return { type: "iterate", target };
    const start = this.token === ":" ? constant(null) : this.pipe();
    if (!this.accept(":")) return indexing(target, start);
    const end = this.token === "]" ? constant(null) : this.pipe();
    return indexing(target, {
      type: "object",
      fields: [
        [constant("start"), start],
        [constant("end"), end],
      ],
    });
  }

  /** @returns {Node} */
  term() {
    const { token } = this;
    if (/^\.[a-zA-Z_]/.test(token)) return IDENTITY;
    if (token === '"') return this.string();
    if (this.accept(".")) return this.token === '"' ? indexing(IDENTITY, this.string()) : IDENTITY;
    if (this.accept("..")) return call("recurse");
    if (this.accept("(")) return { type: "pipe", left: IDENTITY, right: this.closedBy(")", this.pipe()) };
    if (this.accept("["))
      return this.accept("]") ? constant([]) : { type: "array", body: this.closedBy("]", this.pipe()) };
    if (this.accept("{")) return { type: "object", fields: this.list(",", "}", () => this.field()) };
    if (/^\.?\d/.test(token)) return constant(numberFrom(this.next()));
    if (/^\$./.test(token)) return { type: "variable", name: this.next() };
    if (/^@./.test(token)) {
      const format = call("format", constant(this.next().slice(1)));
      return this.token === '"' ? this.string(format) : format;
    }
    return this.keyword() ?? this.invocation();
  }

  invocation() {
    if (KEYWORDS.has(this.token) || ["import", "include"].includes(this.token)) this.fail();
    const name = this.expect(NAME);
    if (CONSTANTS.has(name)) return constant(CONSTANTS.get(name));
    return call(name, ...(this.accept("(") ? this.list(";", ")", () => this.pipe()) : []));
  }

  /** @returns {Node | undefined} */
  keyword() {
    if (this.accept("if")) return this.conditional();
    if (this.accept("try"))
      return { type: "try", body: this.operand(), handler: this.accept("catch") && this.operand() };
    if (this.accept("label"))
      return { type: "label", name: `*${this.closedBy("|", this.expect(/^\$./))}`, body: this.pipe() };
    if (this.accept("break")) return { type: "break", name: `*${this.expect(/^\$./)}` };
    if (this.accept("def")) return { type: "define", ...this.definition(), rest: this.pipe() };
    if (this.token !== "reduce" && this.token !== "foreach") return undefined;
    const [type, source] = [this.next(), this.closedBy("as", this.postfix())];
    const pattern = this.closedBy("(", this.pattern());
    const [start, update, extract = IDENTITY] = this.list(";", ")", () => this.pipe());
    return update ? { type, source, pattern, start, update, extract } : this.fail();
  }

  definition() {
    const name = this.expect(NAME);
    const parameters = this.accept("(") ? this.list(";", ")", () => this.expect(/^\$?[a-zA-Z_]/)) : [];
    this.expect(":");
    const bindValue = (/** @type {Node} */ body, /** @type {string} */ parameter) =>
      parameter[0] === "$"
        ? { type: "bind", source: call(parameter.slice(1)), pattern: { name: parameter }, body }
        : body;
    const body = parameters.reduceRight(bindValue, this.closedBy(";", this.pipe()));
    return {
      name: `${name}/${parameters.length}`,
      parameters: parameters.map((it) => `${it.replace("$", "")}/0`),
      body,
    };
  }

  /** @returns {Node} */
  conditional() {
    const [condition, whenTrue] = [this.closedBy("then", this.pipe()), this.pipe()];
    const whenFalse = this.accept("elif")
      ? this.conditional()
      : this.closedBy("end", this.accept("else") ? this.pipe() : IDENTITY);
    return { type: "if", condition, whenTrue, whenFalse };
  }

  /** @returns {Node} */
  key() {
    if (this.accept("(")) return this.closedBy(")", this.pipe());
    return /^["@]/.test(this.token) ? this.term() : constant(this.expect(NAME));
  }

  /** @returns {[Node, Node]} */
  field() {
    if (/^\$./.test(this.token)) {
      const variable = this.term();
      return this.accept(":") ? [variable, this.pipe(false)] : [constant(variable.name.slice(1)), variable];
    }
    const key = this.key();
    return [key, this.accept(":") ? this.pipe(false) : indexing(IDENTITY, key)];
  }

  /** A variable, or the keys to take a value apart by. @returns {{name?: string, parts?: [Node, object][]}} */
  pattern() {
    if (this.accept("["))
      return { parts: this.list(",", "]", () => this.pattern()).map((it, at) => [constant(at), it]) };
    if (!this.accept("{")) return { name: this.expect(/^\$./) };
    /** @returns {[Node, object]} */
    const readPart = () => {
      if (!/^\$./.test(this.token)) return [this.closedBy(":", this.key()), this.pattern()];
      const name = this.next();
      return [constant(name.slice(1)), { name, parts: this.accept(":") ? this.pattern().parts : undefined }];
    };
    return { parts: this.list(",", "}", readPart) };
  }

  /** @param {Node} format Of what is interpolated. @returns {Node} */
  string(format = call("tostring")) {
    if (this.token !== '"') this.fail();
    /** @type {Node | undefined} */
    let node;
    const append = (/** @type {Node} */ right) =>
      (node = node ? { type: "operate", operator: "+", left: node, right } : right);
    for (;;) {
      STRING_PART.lastIndex = this.end;
      const text = /** @type {RegExpExecArray} */ (STRING_PART.exec(this.source))[0];
      const whole = append(constant(this.unescaped(text)));
      const isLast = this.source[this.end + text.length] === '"';
      this.end += text.length + (isLast ? 1 : 2);
      if (this.end > this.source.length) this.fail();
      this.next();
      if (isLast) return whole;
      append({ type: "pipe", left: this.pipe(), right: format });
      if (/** @type {string} */ (this.token) !== ")") this.fail();
    }
  }

  /** @param {string} text */
  unescaped(text) {
    try {
      return text.replace(/\\(u.{4}|.)/gs, (escape) => JSON.parse(`"${escape}"`));
    } catch {
      return this.fail();
    }
  }
}

/** @param {string} source */
export function parseFilter(source) {
  const parser = new Parser(source);
  return parser.token === "" ? IDENTITY : parser.closedBy("", parser.pipe());
}

/** @param {string} source Without its `def`. */
export const parseDefinition = (source) => new Parser(source).definition();
