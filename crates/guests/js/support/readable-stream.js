// Links the package readable-stream, which is Node's own stream code, to the runtime's modules.
//
// It is compiled at its first use, not imported, so that a step that only reads files does not wait for it.

import * as intrinsics from "stepbox:core/intrinsics.js";
import { ask, evaluate, operation } from "../core/abi.js";
import events from "../node/events.js";
import { AbortController, AbortSignal } from "../web/abort.js";
import { Buffer } from "./buffer.js";
import { process } from "./process.js";
import { StringDecoder } from "./string-decoder.js";

const MODULE = operation("module");
const PACKAGE = "stepbox:packages/readable-stream.js";
const DEFAULT_HIGH_WATER_MARK = 64 << 10;

/** What has been required, by path or by the name of a dependency. @type {Record<string, {exports: any}>} */
const modules = {
  "abort-controller": { exports: { AbortController, AbortSignal } },
  buffer: { exports: { Buffer } },
  events: { exports: events },
  "process/": { exports: process },
  "string_decoder/": { exports: { StringDecoder } },
};

/**
 * The package's module exports a table of its CommonJS files, and ends with the import of the intrinsics.
 * @returns {Record<string, Function>}
 */
function compileFiles() {
  const source = String(ask(MODULE, 0, 0, PACKAGE));
  const table = source.slice("export default".length, source.lastIndexOf("import {"));
  return evaluate(`(function ({ ${Object.keys(intrinsics)} }) { return ${table} })`, PACKAGE)(intrinsics);
}

/** @param {string} referrer @param {string} specifier */
function resolve(referrer, specifier) {
  if (!specifier.startsWith(".")) return specifier;
  const segments = referrer.split("/").slice(0, -1);
  for (const segment of specifier.split("/")) {
    if (segment === "..") segments.pop();
    else if (segment !== ".") segments.push(segment);
  }
  return segments.join("/").replace(/(\.js)?$/, ".js");
}

/** @param {Record<string, Function>} files @param {string} path @returns {any} */
function load(files, path) {
  if (!Object.hasOwn(modules, path)) {
    const module = (modules[path] = { exports: {} });
    const require = (/** @type {string} */ specifier) => load(files, resolve(path, specifier));
    files[path.slice("lib/".length)](module.exports, require, module);
  }
  return modules[path].exports;
}

/** Gives `process.stdout` or `process.stderr` what the end of a pipe needs. It stays open. @param {any} output */
function acceptPipes(output) {
  /** @param {any[]} values */
  function end(...values) {
    if (typeof values.at(-1) === "function") output.once("finish", values.pop());
    if (values[0]) output.write(values[0]);
    process.nextTick(() => output.emit("finish"));
    return output;
  }
  Object.setPrototypeOf(Object.assign(output, { writable: true, end }), events.prototype);
}

function link() {
  const Stream = load(compileFiles(), "lib/stream.js");
  // The package is from Node 18. These two have changed since.
  Stream.setDefaultHighWaterMark(false, DEFAULT_HIGH_WATER_MARK);
  Stream._isUint8Array = ArrayBuffer.isView;
  acceptPipes(process.stdout);
  acceptPipes(process.stderr);
  return Stream;
}

/** @type {any} */
let linked;

/** Node's `Stream`, which has the other classes and functions as members. */
export const nodeStreams = () => (linked ??= link());
