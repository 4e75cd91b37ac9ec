// The calls of `node:fs` that work on an open file. Flags and layouts are those of WASI libc.

import { call, operation, receive } from "../core/abi.js";
import { unsupported } from "../core/errors.js";
import { concatenate, viewOf } from "./bytes.js";
import { codedError } from "./coded-error.js";
import { toBytes } from "./encodings.js";
import { checked, WORKING_DIRECTORY } from "./file-errors.js";
import { pathOf } from "./paths.js";

const CLOSE = operation("close");
const OPEN = operation("open");
const READ = operation("read");
const SEEK = operation("seek");
const TRUNCATE = operation("truncate");
const WRITE = operation("write");

const [APPEND, CREATE, EXCLUSIVE, EMPTY, WRITABLE] = [1, 1 << 12, 4 << 12, 8 << 12, 1 << 28];
const FROM_CURRENT = 2 ** 32;

/** @type {Record<string, number>} */
const FLAGS = {
  r: 0,
  s: 0,
  w: WRITABLE | CREATE | EMPTY,
  a: WRITABLE | CREATE | APPEND,
  x: EXCLUSIVE,
  "+": WRITABLE,
};

/** @param {unknown} file @param {unknown} [flags] */
export function openSync(file, flags = "r") {
  if (typeof flags !== "string") throw unsupported("opening a file with numeric flags");
  if (!/^(rs?|wx?|a[sx]?)\+?$/.test(flags))
    throw codedError(TypeError, "ERR_INVALID_ARG_VALUE", `invalid flags '${flags}'`);
  const path = pathOf(file);
  const bits = [...flags].reduce((all, letter) => all | FLAGS[letter], 0);
  return checked(call(OPEN, bits, WORKING_DIRECTORY, path), "open", path);
}

/** @param {number} descriptor */
export const closeSync = (descriptor) => void checked(call(CLOSE, descriptor), "close");

/** @param {number} descriptor */
export const ftruncateSync = (descriptor, length = 0) => void checked(call(TRUNCATE, descriptor, length), "ftruncate");

/**
 * Uses `file`, which is a descriptor or else a path that is open meanwhile.
 * @template T
 * @param {unknown} file @param {string} flags @param {(descriptor: number) => T} use
 */
export function withOpen(file, flags, use) {
  if (typeof file === "number") return use(file);
  const descriptor = openSync(file, flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Runs `transfer` at `position`, if there is one, and leaves the file's own position alone.
 * @param {number} descriptor @param {unknown} position @param {() => number} transfer
 */
function at(descriptor, position, transfer) {
  if (!(Number(position ?? -1) >= 0)) return transfer();
  const current = checked(call(SEEK, descriptor + FROM_CURRENT, 0), "seek");
  call(SEEK, descriptor, Number(position));
  try {
    return transfer();
  } finally {
    call(SEEK, descriptor, current);
  }
}

/** @param {number} descriptor @param {number} limit */
const readSome = (descriptor, limit) => receive(checked(call(READ, descriptor, limit), "read"));

/** @param {number} descriptor */
export function readToEnd(descriptor) {
  const chunks = [];
  for (let chunk; (chunk = readSome(descriptor, 2 ** 30)).length > 0;) chunks.push(chunk);
  return chunks.length === 1 ? chunks[0] : concatenate(chunks);
}

/** @param {number} descriptor @param {Uint8Array} bytes */
export function writeAll(descriptor, bytes) {
  for (let done = 0; done < bytes.length;) done += checked(call(WRITE, descriptor, 0, bytes.subarray(done)), "write");
  return bytes.length;
}

/** @param {unknown} buffer @param {any[]} span An offset, a length and a position, or an object of them. */
function spanOf(buffer, span) {
  const [offset, length, position] =
    Object(span[0]) === span[0] ? [span[0].offset, span[0].length, span[0].position] : span;
  return {
    bytes: viewOf(buffer)
      .subarray(offset ?? 0)
      .subarray(0, length ?? undefined),
    position,
  };
}

/** @param {number} descriptor @param {unknown} buffer @param {any[]} span */
export function readSync(descriptor, buffer, ...span) {
  const { bytes, position } = spanOf(buffer, span);
  return at(descriptor, position, () => {
    const chunk = readSome(descriptor, bytes.length);
    bytes.set(chunk);
    return chunk.length;
  });
}

/**
 * @param {number} descriptor
 * @param {unknown} data
 * @param {any[]} rest A span, or for text a position and an encoding.
 */
export function writeSync(descriptor, data, ...rest) {
  const { bytes, position } =
    typeof data === "string" ? { bytes: toBytes(data, rest[1]), position: rest[0] } : spanOf(data, rest);
  return at(descriptor, position, () => writeAll(descriptor, bytes));
}
