// What `node:fs` tells about a file or a directory's entries.

import { call, operation, receive } from "../core/abi.js";
import { decodeUtf8 } from "./bytes.js";
import { withOpen } from "./descriptors.js";
import { checked, WORKING_DIRECTORY } from "./file-errors.js";
import { refuseOptions } from "./missing.js";
import { pathOf } from "./paths.js";

const FILE_STAT = operation("file_stat");
const READ_DIRECTORY = operation("read_directory");
const STAT = operation("stat");

const [FILE, DIRECTORY, LINK, TYPE_BITS] = [0o100000, 0o040000, 0o120000, 0o170000];
/** The modes for the types of a `struct dirent`. @type {Record<number, number>} */
const ENTRY_MODES = { 3: DIRECTORY, 4: FILE, 7: LINK };
const [ENTRY_TYPE_OFFSET, ENTRY_NAME_OFFSET] = [8, 9];

class Typed {
  #type;

  /** @param {number} mode */
  constructor(mode) {
    this.#type = mode & TYPE_BITS;
  }

  isFile() {
    return this.#type === FILE;
  }

  isDirectory() {
    return this.#type === DIRECTORY;
  }

  isSymbolicLink() {
    return this.#type === LINK;
  }
}

export class Stats extends Typed {
  /** @param {Uint8Array} struct A `struct stat`. */
  constructor(struct) {
    const fields = Array.from(new BigInt64Array(struct.buffer), Number);
    const [dev, ino, nlink, mode, , rdev, size, blksize, blocks, seconds] = fields;
    super(mode);
    this.mode = mode;
    Object.assign(this, { dev, ino, nlink, uid: 0, gid: 0, rdev, size, blksize, blocks });
    for (const time of ["atime", "mtime", "ctime", "birthtime"]) {
      Object.assign(this, { [`${time}Ms`]: seconds * 1000, [time]: new Date(seconds * 1000) });
    }
  }
}

export class Dirent extends Typed {
  /** @param {string} name @param {string} parentPath @param {number} mode */
  constructor(name, parentPath, mode) {
    super(mode);
    this.name = name;
    this.parentPath = parentPath;
  }
}

/** @param {unknown} file @param {"stat" | "lstat"} syscall */
export function statOf(file, syscall) {
  const path = pathOf(file);
  return new Stats(receive(checked(call(STAT, Number(syscall === "stat"), WORKING_DIRECTORY, path), syscall, path)));
}

/** @param {unknown} file @param {"stat" | "lstat"} syscall @param {{throwIfNoEntry?: boolean}} [options] */
export function optionalStat(file, syscall, options) {
  refuseOptions(`node:fs.${syscall}`, options, ["bigint"]);
  try {
    return statOf(file, syscall);
  } catch (/** @type {any} */ error) {
    if (options?.throwIfNoEntry === false && ["ENOENT", "ENOTDIR"].includes(error.code)) return undefined;
    throw error;
  }
}

/** @param {number} descriptor */
export const fstatSync = (descriptor) => new Stats(receive(checked(call(FILE_STAT, descriptor), "fstat")));

/** @param {string} path */
export const entriesOf = (path) =>
  withOpen(path, "r", (descriptor) => {
    const entries = [];
    for (let length; (length = checked(call(READ_DIRECTORY, descriptor), "scandir", path)) > 0;) {
      const struct = receive(length);
      const name = decodeUtf8(struct.subarray(ENTRY_NAME_OFFSET, -1));
      if (name !== "." && name !== "..") entries.push(new Dirent(name, path, ENTRY_MODES[struct[ENTRY_TYPE_OFFSET]]));
    }
    return entries.sort((left, right) => (left.name < right.name ? -1 : 1));
  });
