import { closeSync, ftruncateSync, openSync, readSync, writeSync } from "../support/descriptors.js";
import { fileStreams } from "../support/file-streams.js";
import { calls, constants } from "../support/files.js";
import { defineLazy, guarded } from "../support/missing.js";
import { Dirent, fstatSync, Stats } from "../support/stats.js";
import promises from "./fs/promises.js";

/** @param {(...values: any[]) => unknown} perform */
const withCallback =
  (perform) =>
  (/** @type {any[]} */ ...values) => {
    const callback = values.pop();
    if (typeof callback !== "function") throw new TypeError("the last argument must be a callback");
    try {
      const result = perform(...values);
      queueMicrotask(() => callback(null, result));
    } catch (error) {
      queueMicrotask(() => callback(error));
    }
  };

/** @param {unknown} file */
function existsSync(file) {
  try {
    calls.access(file);
    return true;
  } catch {
    return false;
  }
}

const forms = Object.entries(calls).flatMap(([name, perform]) => [
  [name, withCallback(perform)],
  [`${name}Sync`, perform],
]);

const fs = guarded("node:fs", {
  ...Object.fromEntries(forms),
  closeSync,
  constants,
  /** @param {unknown} file @param {unknown} [options] */
  createReadStream: (file, options) => new (fileStreams().ReadStream)(file, options),
  /** @param {unknown} file @param {unknown} [options] */
  createWriteStream: (file, options) => new (fileStreams().WriteStream)(file, options),
  Dirent,
  existsSync,
  fstatSync,
  ftruncateSync,
  openSync,
  promises,
  readSync,
  Stats,
  writeSync,
});

for (const realpath of [fs.realpath, fs.realpathSync]) realpath.native = realpath;

export default defineLazy(fs, {
  ReadStream: () => fileStreams().ReadStream,
  WriteStream: () => fileStreams().WriteStream,
});
