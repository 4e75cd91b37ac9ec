// Node's `process`.

import { ask, call, log, millisecondsSinceStart, operation, warn } from "../core/abi.js";
import { environment } from "../core/environment.js";
import { exit, lifecycle, listen, unlisten } from "../core/lifecycle.js";
import { ticks } from "../core/loop.js";
import { viewOf } from "./bytes.js";
import { checked, WORKING_DIRECTORY } from "./file-errors.js";
import { markMissing } from "./missing.js";

const CHANGE_DIRECTORY = operation("change_directory");
const CURRENT_DIRECTORY = operation("working_directory");

export const nanoseconds = () => Math.round(millisecondsSinceStart() * 1e6);

/** @param {[number, number]} since */
function hrtime([seconds, fraction] = [0, 0]) {
  const elapsed = nanoseconds() - seconds * 1e9 - fraction;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(nanoseconds());

/** @param {number} fd */
const outputStream = (fd) => ({
  fd,
  isTTY: false,
  /** @param {unknown} data @param {any[]} rest */
  write(data, ...rest) {
    log(typeof data === "string" ? data.toWellFormed() : viewOf(data));
    if (typeof rest.at(-1) === "function") queueMicrotask(rest.at(-1));
    return true;
  },
});

export const process = {
  env: environment,
  title: "stepbox",
  argv: ["stepbox"],
  execArgv: [],
  pid: 1,
  platform: "linux",
  arch: "wasm32",
  // Packages that find a version of Node here go on to ask for `http`.
  version: "",
  versions: { quickjs: "0.16.2" },
  stdout: outputStream(1),
  stderr: outputStream(2),
  hrtime,
  uptime: () => millisecondsSinceStart() / 1000,
  cwd: () => String(ask(CURRENT_DIRECTORY)),
  /** @param {string} path */
  chdir: (path) => void checked(call(CHANGE_DIRECTORY, 0, WORKING_DIRECTORY, path), "chdir", path),
  exit,
  get exitCode() {
    return lifecycle.exitCode;
  },
  set exitCode(code) {
    lifecycle.exitCode = code === undefined ? code : Number(code);
  },
  /** @param {string} event @param {Function} listener */
  on(event, listener) {
    listen(event, listener);
    return this;
  },
  /** @param {string} event @param {Function} listener */
  once(event, listener) {
    const onlyOnce = (/** @type {unknown[]} */ ...values) => (unlisten(event, onlyOnce), listener(...values));
    return this.on(event, onlyOnce);
  },
  /** @param {string} event @param {Function} listener */
  off(event, listener) {
    unlisten(event, listener);
    return this;
  },
  /** @param {Function} callback @param {unknown[]} values */
  nextTick: (callback, ...values) => void ticks.push(() => callback(...values)),
  /** @param {unknown} warning */
  emitWarning: (warning) => void warn(String(warning)),
};

markMissing("process", process, "kill memoryUsage cpuUsage");
