// The calls of `node:fs` that take a path, in their synchronous form.

import { attach, call, operation, receive } from "../core/abi.js";
import path from "../node/path.js";
import { asBuffer } from "./buffer.js";
import { decodeUtf8, fillRandom } from "./bytes.js";
import { ftruncateSync, readToEnd, withOpen, writeAll } from "./descriptors.js";
import { toBytes } from "./encodings.js";
import { checked, fail, WORKING_DIRECTORY } from "./file-errors.js";
import { refuseOptions } from "./missing.js";
import { pathOf } from "./paths.js";
import { entriesOf, optionalStat, statOf } from "./stats.js";

const MAKE_DIRECTORY = operation("make_directory");
const READ_LINK = operation("read_link");
const REMOVE = operation("remove");
const RENAME = operation("rename");

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };

/**
 * @typedef {{encoding?: string, flag?: string, recursive?: boolean, force?: boolean, withFileTypes?: boolean}} Options
 */

/** @param {string | Options | undefined} options @returns {Options} */
const optionsOf = (options) => (typeof options === "string" ? { encoding: options } : (options ?? {}));

/** @param {number} op @param {string} syscall @param {unknown} file */
const onPath = (op, syscall, file, operand = 0) =>
  checked(call(op, operand, WORKING_DIRECTORY, pathOf(file)), syscall, pathOf(file));

/** @param {unknown} file @param {"stat" | "lstat"} syscall */
const find = (file, syscall) => optionalStat(file, syscall, { throwIfNoEntry: false });

/** @param {unknown} file @param {string | Options} [options] */
function readFile(file, options) {
  const { encoding, flag = "r" } = optionsOf(options);
  const buffer = asBuffer(withOpen(file, flag, readToEnd));
  return encoding ? buffer.toString(encoding) : buffer;
}

/** @param {unknown} file @param {unknown} data @param {string | Options} [options] */
function writeFile(file, data, options) {
  const { encoding, flag = "w" } = optionsOf(options);
  const bytes = toBytes(data, encoding);
  withOpen(file, flag, (descriptor) => writeAll(descriptor, bytes));
}

/** @param {unknown} file @param {Options} [options] @returns {string | undefined} The first directory that was made. */
function mkdir(file, options) {
  if (!options?.recursive) return void onPath(MAKE_DIRECTORY, "mkdir", file);
  const directory = path.resolve(pathOf(file));
  const found = find(directory, "stat");
  if (found) return found.isDirectory() ? undefined : void fail("EEXIST", "mkdir", pathOf(file));
  const first = directory === "/" ? undefined : mkdir(path.dirname(directory), options);
  mkdir(directory);
  return first ?? directory;
}

/** @param {unknown} file @param {string | Options} [options] */
function readdir(file, options) {
  const { recursive, withFileTypes } = optionsOf(options);
  const root = pathOf(file);
  const entries = entriesOf(root);
  // The loop goes on to the entries that it adds.
  for (const entry of recursive ? entries : []) {
    if (entry.isDirectory()) entries.push(...entriesOf(path.join(entry.parentPath, entry.name)));
  }
  if (withFileTypes) return entries;
  return entries.map(({ parentPath, name }) =>
    parentPath === root ? name : `${path.relative(root, parentPath)}/${name}`,
  );
}

/** @param {unknown} file @param {Options} [options] */
function rm(file, options) {
  const found = options?.force ? find(file, "lstat") : statOf(file, "lstat");
  if (found === undefined) return;
  if (found.isDirectory()) {
    if (!options?.recursive) fail("EISDIR", "rm", pathOf(file));
    for (const { parentPath, name } of entriesOf(pathOf(file))) rm(path.join(parentPath, name), options);
  }
  onPath(REMOVE, "rm", file, Number(found.isDirectory()));
}

/** @param {unknown} file */
const readlink = (file) => decodeUtf8(receive(onPath(READ_LINK, "readlink", file)));

/** @param {unknown} file @returns {string} */
function realpath(file) {
  const absolute = path.resolve(pathOf(file));
  // This also fails on a cycle of links.
  statOf(absolute, "stat");
  const parent = path.dirname(absolute);
  const real = path.join(
    parent !== absolute && find(parent, "stat") ? realpath(parent) : parent,
    path.basename(absolute),
  );
  return statOf(real, "lstat").isSymbolicLink() ? realpath(path.resolve(path.dirname(real), readlink(real))) : real;
}

export const calls = {
  readFile,
  writeFile,
  mkdir,
  readdir,
  rm,
  readlink,
  realpath,
  /** @param {unknown} file @param {unknown} data @param {string | Options} [options] */
  appendFile: (file, data, options) => writeFile(file, data, { flag: "a", ...optionsOf(options) }),
  /** @param {unknown} source @param {unknown} target */
  copyFile: (source, target, mode = 0) =>
    writeFile(target, readFile(source), { flag: mode & constants.COPYFILE_EXCL ? "wx" : "w" }),
  /** @param {unknown} file */
  truncate: (file, length = 0) => withOpen(file, "r+", (descriptor) => ftruncateSync(descriptor, length)),
  /** @param {unknown} file @param {object} [options] */
  stat: (file, options) => optionalStat(file, "stat", options),
  /** @param {unknown} file @param {object} [options] */
  lstat: (file, options) => optionalStat(file, "lstat", options),
  /** @param {unknown} file */
  unlink: (file) => void onPath(REMOVE, "unlink", file),
  /** @param {unknown} file @param {object} [options] */
  rmdir(file, options) {
    refuseOptions("node:fs.rmdir", options, ["recursive"]);
    onPath(REMOVE, "rmdir", file, 1);
  },
  /** @param {unknown} file */
  access(file, wanted = constants.F_OK) {
    const ownerRights = statOf(file, "stat").mode >> 6;
    if ((ownerRights & wanted) !== wanted) fail("EACCES", "access", pathOf(file));
  },
  /** @param {unknown} source @param {unknown} target */
  rename(source, target) {
    const [from, to] = [pathOf(source), pathOf(target)];
    attach(from);
    checked(call(RENAME, WORKING_DIRECTORY, WORKING_DIRECTORY, to), "rename", `${from}' -> '${to}`);
  },
  /** @param {string} prefix */
  mkdtemp(prefix) {
    const directory = pathOf(prefix) + fillRandom(new Uint8Array(3)).toHex();
    mkdir(directory);
    return directory;
  },
};
