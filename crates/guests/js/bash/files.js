// just-bash's file system: the sandbox's own files, and the few of /dev and /bin that scripts count on.

import path from "../node/path.js";
import { fillRandom } from "../support/bytes.js";
import { encodingNamed, toBytes } from "../support/encodings.js";
import { fail } from "../support/file-errors.js";
import { calls } from "../support/files.js";
import { entriesOf, optionalStat, statOf } from "../support/stats.js";
import { refuse } from "./ending.js";
import { binaryString, bytesOf, encoded, hasStrayBytes } from "./text.js";

/** A program gets a file whole, so an endless one has to end. */
export const ENDLESS_BYTES = 65536;
const PROGRAM_FOLDERS = ["/bin", "/usr/bin"];
const FOLDERS = new Set(["/", "/dev", "/usr", ...PROGRAM_FOLDERS]);
/** @returns {Uint8Array} */
const nothing = () => new Uint8Array();
const random = () => fillRandom(new Uint8Array(ENDLESS_BYTES));
const DEVICES = new Map([
  ["/dev/null", nothing],
  ["/dev/stdin", () => input.read()],
  ["/dev/stdout", nothing],
  ["/dev/stderr", nothing],
  ["/dev/zero", () => new Uint8Array(ENDLESS_BYTES)],
  ["/dev/random", random],
  ["/dev/urandom", random],
]);

/** The names of the shell's programs. @type {Set<string>} */
export const programs = new Set();
/** What the running program has written to /dev/stdout and /dev/stderr by name. @type {Map<string, string>} */
export const writtenToStreams = new Map();
/** The running program's input, for /dev/stdin. */
export const input = { read: nothing };

/** The sandbox keeps no modes and sets no times, so these last as long as the step. */
const changed = /** @type {Map<string, {mode?: number, mtime?: Date}>} */ (new Map());

/** @typedef {string | {encoding?: string | null} | undefined} Encoding */

/** @param {Encoding} options */
const encodingOf = (options) => (typeof options === "string" ? options : options?.encoding);

/** @param {string} file */
function isProgram(file) {
  const slash = file.lastIndexOf("/");
  return PROGRAM_FOLDERS.includes(file.slice(0, slash)) && programs.has(file.slice(slash + 1));
}

/** @param {string} file */
const isBuiltIn = (file) => isProgram(file) || FOLDERS.has(file) || DEVICES.has(file);

/** @param {string} file @param {"stat" | "lstat"} syscall */
function stat(file, syscall) {
  if (isBuiltIn(file)) {
    const [isDirectory, mode] = [FOLDERS.has(file), DEVICES.has(file) ? 0o666 : 0o755];
    return { isFile: !isDirectory, isDirectory, isSymbolicLink: false, mode, size: 0, mtime: new Date(0) };
  }
  const found = /** @type {import("../support/stats.js").Stats & {size: number, mtime: Date}} */ (
    statOf(file, syscall)
  );
  const { size, mtime } = found;
  const types = { isFile: found.isFile(), isDirectory: found.isDirectory(), isSymbolicLink: found.isSymbolicLink() };
  return { ...types, mode: found.mode & 0o777, size, mtime, identity: file, ...changed.get(file) };
}

/** @param {string} file @returns {Uint8Array} */
const read = (file) => DEVICES.get(file)?.() ?? toBytes(calls.readFile(file));

/** @param {string} file @param {string | Uint8Array} content @param {Encoding} options @param {string} flag */
function write(file, content, options, flag) {
  const encoding = encodingOf(options);
  const bytes =
    typeof content === "string" && hasStrayBytes(content) ? bytesOf(encoded(content)) : toBytes(content, encoding);
  if (file === "/dev/stdout" || file === "/dev/stderr") {
    writtenToStreams.set(file, (writtenToStreams.get(file) ?? "") + binaryString(bytes));
  } else if (!DEVICES.has(file)) {
    calls.writeFile(file, bytes, { flag });
    delete changed.get(file)?.mtime;
  }
}

/** @param {string} file @param {{mode?: number, mtime?: Date}} change */
function change(file, change) {
  stat(file, "stat");
  changed.set(file, { ...changed.get(file), ...change });
}

/** @param {string} source @param {string} target @param {boolean} isRecursive */
function copy(source, target, isRecursive) {
  if (!stat(source, "stat").isDirectory) return write(target, read(source), undefined, "w");
  if (!isRecursive) fail("EISDIR", "cp", source);
  if (`${target}/`.startsWith(`${source}/`)) fail("EINVAL", "cp", target);
  calls.mkdir(target, { recursive: true });
  for (const { name } of entriesOf(source)) copy(`${source}/${name}`, `${target}/${name}`, true);
}

/** @param {string} source @param {string} target */
function move(source, target) {
  try {
    calls.rename(source, target);
  } catch (/** @type {any} */ error) {
    if (error.code !== "EXDEV") throw error;
    copy(source, target, true);
    calls.rm(source, { recursive: true });
  }
  changed.set(target, { ...changed.get(source) });
  changed.delete(source);
}

/** @param {string} folder @returns {string[]} */
function list(folder) {
  if (PROGRAM_FOLDERS.includes(folder)) return [...programs].sort();
  const builtIn = [...FOLDERS, ...DEVICES.keys()].filter((file) => file !== "/" && path.dirname(file) === folder);
  const isReal = builtIn.length === 0 || optionalStat(folder, "stat", { throwIfNoEntry: false }) !== undefined;
  const names = [
    ...builtIn.map((file) => path.basename(file)),
    ...(isReal ? entriesOf(folder) : []).map(({ name }) => name),
  ];
  return [...new Set(names)].sort();
}

/** @param {string} file */
function exists(file) {
  try {
    return isBuiltIn(file) || optionalStat(file, "stat", { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

export const files = {
  /** @param {string} base @param {string} file */
  resolvePath: (base, file) => path.resolve(base, file),
  /** Only `ls` asks, for a pattern that has matched nothing. */
  getAllPaths: () => [],
  /** @param {string} file @param {Encoding} [options] */
  readFile: async (file, options) => encodingNamed(encodingOf(options)).toText(read(file)),
  /** @param {string} file */
  readFileBuffer: async (file) => read(file),
  /** @param {string} file */
  readFileBytes: async (file) => binaryString(read(file)),
  /** @param {string} file @param {string | Uint8Array} content @param {Encoding} [options] */
  writeFile: async (file, content, options) => write(file, content, options, "w"),
  /** @param {string} file @param {string | Uint8Array} content @param {Encoding} [options] */
  appendFile: async (file, content, options) => write(file, content, options, "a"),
  /** @param {string} file @param {{mode: number, directory?: boolean}} options */
  async createExclusive(file, { mode, directory }) {
    if (directory) calls.mkdir(file);
    else write(file, "", undefined, "wx");
    change(file, { mode });
  },
  /** @param {string} file */
  exists: async (file) => exists(file),
  /** @param {string} file */
  stat: async (file) => stat(file, "stat"),
  /** @param {string} file */
  lstat: async (file) => stat(file, "lstat"),
  /** @param {string} folder @param {{recursive?: boolean}} [options] */
  mkdir: async (folder, options) => void calls.mkdir(folder, options),
  /** @param {string} folder */
  readdir: async (folder) => list(folder),
  /** @param {string} file @param {{recursive?: boolean, force?: boolean}} [options] */
  async rm(file, options) {
    const isFolder = exists(file) && stat(file, "lstat").isDirectory;
    if (isFolder && !options?.recursive) calls.rmdir(file);
    else calls.rm(file, options);
    changed.delete(file);
  },
  /** @param {string} source @param {string} target @param {{recursive?: boolean}} [options] */
  cp: async (source, target, options) => copy(source, target, options?.recursive ?? false),
  /** @param {string} source @param {string} target */
  mv: async (source, target) => move(source, target),
  /** @param {string} file @param {number} mode */
  chmod: async (file, mode) => change(file, { mode }),
  /** @param {string} file @param {Date} _accessed @param {Date} mtime */
  utimes: async (file, _accessed, mtime) => change(file, { mtime }),
  /** @param {string} file */
  readlink: async (file) => calls.readlink(file),
  /** @param {string} file */
  realpath: async (file) => (isBuiltIn(file) ? file : calls.realpath(file)),
  symlink: () => refuse("making a link"),
  link: () => refuse("making a link"),
};
