// POSIX paths.

import { codedError } from "../support/coded-error.js";
import { guarded } from "../support/missing.js";
import { process } from "../support/process.js";

/** @param {unknown} path */
function checkedText(path) {
  if (typeof path === "string") return path;
  throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", `a path must be a string, not ${typeof path}`);
}

/** @param {string} path */
const isAbsolute = (path) => checkedText(path).startsWith("/");

/** @param {string} path */
function segmentsOf(path) {
  const segments = [];
  for (const segment of checkedText(path).split("/")) {
    if (segment === "" || segment === ".") continue;
    if (segment === ".." && segments.length > 0 && segments.at(-1) !== "..") segments.pop();
    else if (segment !== ".." || !isAbsolute(path)) segments.push(segment);
  }
  return segments;
}

/** @param {string} path */
function normalize(path) {
  const joined = (isAbsolute(path) ? "/" : "") + segmentsOf(path).join("/") || ".";
  return path.endsWith("/") && joined !== "/" ? `${joined}/` : joined;
}

/** @param {string[]} paths */
function resolve(...paths) {
  const start = paths.findLastIndex(isAbsolute);
  return `/${segmentsOf((start < 0 ? [process.cwd(), ...paths] : paths.slice(start)).join("/")).join("/")}`;
}

/** @param {string} from @param {string} to */
function relative(from, to) {
  const [source, target] = [from, to].map((path) => segmentsOf(resolve(path)));
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  return [...source.slice(shared).fill(".."), ...target.slice(shared)].join("/");
}

/** @param {string} path */
function parse(path) {
  const root = isAbsolute(path) ? "/" : "";
  const trimmed = path.replace(/\/+$/, "");
  const slash = trimmed.lastIndexOf("/");
  const base = trimmed.slice(slash + 1);
  const ext = base.lastIndexOf(".") > 0 && base !== ".." ? base.slice(base.lastIndexOf(".")) : "";
  return {
    root,
    dir: slash > 0 ? trimmed.slice(0, slash) : root,
    base,
    ext,
    name: base.slice(0, base.length - ext.length),
  };
}

/** @param {Partial<ReturnType<typeof parse>>} parts */
function format({ root = "", dir, base, name = "", ext = "" }) {
  const file = base || name + (ext && !ext.startsWith(".") ? `.${ext}` : ext);
  return !dir || dir === root ? root + file : `${dir}/${file}`;
}

/** @param {string} path */
function basename(path, suffix = "") {
  const { base } = parse(path);
  if (path === suffix) return "";
  return base !== suffix && base.endsWith(suffix) ? base.slice(0, base.length - suffix.length) : base;
}

const path = guarded("node:path", {
  sep: "/",
  delimiter: ":",
  basename,
  format,
  isAbsolute,
  normalize,
  parse,
  relative,
  resolve,
  /** @param {string[]} paths */
  join: (...paths) => normalize(paths.filter(checkedText).join("/")),
  /** @param {string} file */
  dirname: (file) => parse(file).dir || ".",
  /** @param {string} file */
  extname: (file) => parse(file).ext,
});

export default Object.assign(path, { posix: path });
