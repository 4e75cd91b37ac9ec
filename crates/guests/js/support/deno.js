// What scripts for Deno commonly use of its global: the environment and files.

import { environment } from "../core/environment.js";
import { Response } from "../web/response.js";
import { ReadableStream } from "../web/streams.js";
import { decodeUtf8, fillRandom, viewOf } from "./bytes.js";
import { calls } from "./files.js";
import { guarded } from "./missing.js";
import { process } from "./process.js";

/** @typedef {{append?: boolean, create?: boolean, createNew?: boolean, signal?: any}} WriteOptions */
/** @typedef {{dir?: string, prefix?: string, suffix?: string}} TemporaryOptions */

/** The classes of `Deno.errors`, by the code of the error that they stand for. @type {Record<string, string>} */
const ERROR_NAMES = {
  EACCES: "PermissionDenied",
  EBADF: "BadResource",
  EEXIST: "AlreadyExists",
  EILSEQ: "InvalidData",
  EISDIR: "IsADirectory",
  ENOENT: "NotFound",
  ENOTDIR: "NotADirectory",
  ENOTSUP: "NotSupported",
};

/** @param {string} name */
const errorClass = (name) =>
  class extends Error {
    name = name;
  };

const errors = Object.fromEntries(Object.values(ERROR_NAMES).map((name) => [name, errorClass(name)]));

/** @param {any} entry */
const kindOf = (entry) => ({
  isFile: entry.isFile(),
  isDirectory: entry.isDirectory(),
  isSymlink: entry.isSymbolicLink(),
});

/** @param {any} stats */
function infoOf(stats) {
  const { size, mtime, atime, birthtime, ctime, dev, ino, mode, nlink, uid, gid, rdev, blksize, blocks } = stats;
  const numbers = { size, dev, ino, mode, nlink, uid, gid, rdev, blksize, blocks };
  return { ...kindOf(stats), ...numbers, mtime, atime, birthtime, ctime };
}

/** @param {unknown} file @param {unknown} data @param {WriteOptions} [options] */
function write(file, data, options) {
  options?.signal?.throwIfAborted();
  if (options?.create === false && !options.createNew) calls.access(file);
  calls.writeFile(file, data, { flag: (options?.append ? "a" : "w") + (options?.createNew ? "x" : "") });
}

/** @param {(name: string) => unknown} make @param {TemporaryOptions} [options] */
function makeTemporary(make, { dir = "/tmp", prefix = "", suffix = "" } = {}) {
  const name = `${dir}/${prefix}${fillRandom(new Uint8Array(8)).toHex()}${suffix}`;
  make(name);
  return name;
}

/** The synchronous forms. @type {Record<string, (...values: any[]) => any>} */
const fileCalls = {
  copyFile: (source, target) => calls.copyFile(source, target),
  lstat: (file) => infoOf(calls.lstat(file)),
  makeTempDir: (options) => makeTemporary(calls.mkdir, options),
  makeTempFile: (options) => makeTemporary((name) => write(name, "", { createNew: true }), options),
  mkdir: (file, options) => void calls.mkdir(file, options),
  readDir: (file) =>
    calls
      .readdir(file, { withFileTypes: true })
      .map((/** @type {any} */ entry) => ({ name: entry.name, ...kindOf(entry) }))
      .values(),
  readFile: (file) => viewOf(calls.readFile(file)),
  readLink: calls.readlink,
  readTextFile: (file) => decodeUtf8(viewOf(calls.readFile(file))),
  realPath: calls.realpath,
  remove(file, options) {
    if (!options?.recursive && calls.lstat(file)?.isDirectory()) calls.rmdir(file);
    else calls.rm(file, { recursive: true });
  },
  rename: calls.rename,
  stat: (file) => infoOf(calls.stat(file)),
  truncate: calls.truncate,
  writeFile: (file, data, options) => write(file, viewOf(data), options),
  writeTextFile: (file, text, options) => write(file, `${text}`, options),
};

/** @param {(...values: any[]) => any} perform */
const withDenoErrors =
  (perform) =>
  (/** @type {unknown[]} */ ...values) => {
    try {
      return perform(...values);
    } catch (/** @type {any} */ error) {
      const Type = errors[ERROR_NAMES[error?.code]];
      throw Type ? Object.assign(new Type(error.message), { code: error.code }) : error;
    }
  };

const forms = Object.entries(fileCalls).flatMap(([name, call]) => {
  const perform = withDenoErrors(call);
  const promised = async (/** @type {unknown} */ file, /** @type {unknown} */ data, /** @type {unknown} */ options) => {
    if (!(data instanceof ReadableStream)) return perform(file, data, options);
    return perform(file, await new Response(data)[name === "writeTextFile" ? "text" : "bytes"](), options);
  };
  return [
    [`${name}Sync`, perform],
    [name, promised],
  ];
});

export const Deno = guarded("Deno", {
  ...Object.fromEntries(forms),
  errors: guarded("Deno.errors", errors),
  // SDKs read these two for their `User-Agent` as soon as they find `Deno`.
  build: { os: process.platform, arch: process.arch },
  version: {},
  cwd: process.cwd,
  chdir: withDenoErrors(process.chdir),
  exit: process.exit,
  /** @param {unknown} file */
  async *readDir(file) {
    yield* withDenoErrors(fileCalls.readDir)(file);
  },
  env: {
    /** @param {string} name */
    get: (name) => environment[name],
    /** @param {string} name */
    has: (name) => name in environment,
    /** @param {string} name @param {string} value */
    set: (name, value) => void (environment[name] = value),
    /** @param {string} name */
    delete: (name) => void delete environment[name],
    toObject: () => ({ ...environment }),
  },
});
