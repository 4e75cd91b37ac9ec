// The code, arguments and files of one run, in the form that the native module takes.
"use strict";

const { types } = require("node:util");
const check = require("./checks.js");
const { bytesOf, stringify } = require("./json.js");

/** @import { Encoding } from "./json.js" */
/** @import { InputFile } from "./native.js" */

/**
 * How arguments reach a caller's own code. JavaScript would round a big integer as it reads it.
 * @param {string} language
 * @returns {Encoding}
 */
function encodingFor(language) {
  return { taggedBytes: language !== "component", bigIntegers: language === "python" || language === "component" };
}

/** @param {unknown} args @param {Encoding} encoding */
function argumentsJson(args, encoding) {
  if (args === undefined || args === null) return "{}";
  return stringify("the arguments", types.isMap(args) ? args : check.object("args", args), encoding);
}

/** @param {string} name @param {unknown} content */
function fileContent(name, content) {
  if (typeof content === "string") return Buffer.from(check.text(name, content));
  const bytes = bytesOf(content);
  if (bytes !== undefined) return bytes;
  if (!Object.hasOwn(Object(content), "path")) throw check.wrongType(name, "text, bytes or { path }", content);
  return check.path(`${name}.path`, check.only(name, content, ["path"]).path);
}

/** @param {unknown} files @returns {InputFile[] | undefined} */
function inputFiles(files) {
  return files === undefined ? undefined : Object.entries(check.record("files", files, fileContent));
}

/**
 * The request that loads `code`.
 * @param {unknown} code
 * @param {unknown} language
 * @param {unknown} entrypoint
 */
function loadRequest(code, language, entrypoint) {
  const bytes = bytesOf(code);
  const payload = JSON.stringify({
    language: check.text("language", language),
    entrypoint: entrypoint === undefined ? null : check.text("entrypoint", entrypoint),
  });
  return { operation: "load_code", payload, bytes, code: bytes ? undefined : check.text("code", code) };
}

exports.argumentsJson = argumentsJson;
exports.encodingFor = encodingFor;
exports.inputFiles = inputFiles;
exports.loadRequest = loadRequest;
