// Functions of the host that steps can call.
"use strict";

const check = require("./checks.js");
const { BadArgsError } = require("./errors.js").errorClasses;
const { parse, stringify } = require("./json.js");

/** @import * as api from "../index.d.ts" */

/** @param {unknown} schema @returns {schema is api.StandardSchema} */
function isStandard(schema) {
  // Some libraries' schemas are functions.
  return Object(schema) === schema && "~standard" in Object(schema);
}

/**
 * The engine's regular expressions lack lookaround, which zod's patterns use. The library checks those itself.
 * @param {string} _key
 * @param {any} value
 */
function withoutLookaround(_key, value) {
  const hasLookaround = typeof value?.pattern === "string" && /\(\?<?[=!]|\\[1-9k]/.test(value.pattern);
  return hasLookaround ? { ...value, pattern: undefined } : value;
}

/**
 * A copy of `schema` as JSON Schema.
 * @param {string} name
 * @param {unknown} schema
 * @param {"input" | "output"} side
 * @returns {object}
 */
function jsonSchema(name, schema, side) {
  if (!isStandard(schema)) return parse(stringify(`\`${name}\``, check.object(name, schema), { bigIntegers: true }));
  const { jsonSchema: converter, vendor } = schema["~standard"];
  if (converter === undefined) {
    throw new TypeError(`\`${name}\` is a ${vendor} schema that cannot give its JSON Schema; pass a JSON Schema`);
  }
  // Without that option zod refuses types such as Uint8Array, which its own check then sees to.
  const libraryOptions = vendor === "zod" ? { unrepresentable: "any" } : undefined;
  return JSON.parse(JSON.stringify(converter[side]({ target: "draft-2020-12", libraryOptions }), withoutLookaround));
}

/** @param {api.StandardIssue} issue */
function describeIssue({ path = [], message }) {
  const keys = path.map((segment) => String(typeof segment === "object" ? segment.key : segment));
  return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
}

class HostTool {
  #execute;
  #standard;

  /** @param {string} name Names it in errors. @param {unknown} given A function or a definition. */
  constructor(name, given) {
    const known = ["description", "inputSchema", "outputSchema", "execute"];
    const definition = typeof given === "function" ? { execute: given } : check.only(name, given, known);
    const { description = "", inputSchema = { type: "object" }, outputSchema, execute } = definition;
    this.#execute = /** @type {api.ToolFunction} */ (check.callable(`${name}.execute`, execute)).bind(definition);
    this.#standard = isStandard(inputSchema) ? inputSchema["~standard"] : undefined;
    /** `ToolSettings` of `bindings/src/options.rs`, without the name. */
    this.settings = {
      description: check.text(`${name}.description`, description),
      schema: jsonSchema(`${name}.inputSchema`, inputSchema, "input"),
      returns: outputSchema === undefined ? undefined : jsonSchema(`${name}.outputSchema`, outputSchema, "output"),
      tagged_bytes: true,
    };
  }

  /**
   * Gives the result as JSON.
   * @param {string} json The arguments.
   * @param {api.CallContext} context
   */
  async call(json, context) {
    const args = this.#standard ? await validated(this.#standard, json) : parse(json, "as buffers");
    return stringify("the tool's result", await this.#execute(args, context), { taggedBytes: true });
  }
}

/** @param {api.StandardSchema["~standard"]} standard @param {string} json */
async function validated(standard, json) {
  const outcome = await standard.validate(parse(json, "as buffers"));
  if (!outcome.issues) return outcome.value;
  // A model is told to pass bytes where the schema wants base64 text.
  const retried = json.includes('"$bytes"') ? await standard.validate(parse(json, "as text")) : outcome;
  if (!retried.issues) return retried.value;
  throw new BadArgsError(`the arguments do not fit: ${outcome.issues.slice(0, 10).map(describeIssue).join("; ")}`);
}

/** @type {typeof api.tool} */
const tool = (definition) => definition;

exports.HostTool = HostTool;
exports.tool = tool;
