// Turns the host ABI's error numbers into the errors of Node's file system.

/** Stands in for the directory that a relative path starts at. */
export const WORKING_DIRECTORY = -2;

/** By WASI's numbers. @type {Record<number, [string, string]>} */
const ERRORS = {
  2: ["EACCES", "permission denied"],
  8: ["EBADF", "bad file descriptor"],
  20: ["EEXIST", "file already exists"],
  25: ["EILSEQ", "illegal byte sequence"],
  28: ["EINVAL", "invalid argument"],
  29: ["EIO", "i/o error"],
  31: ["EISDIR", "illegal operation on a directory"],
  33: ["EMFILE", "too many open files"],
  37: ["ENAMETOOLONG", "name too long"],
  44: ["ENOENT", "no such file or directory"],
  51: ["ENOSPC", "no space left on device"],
  54: ["ENOTDIR", "not a directory"],
  55: ["ENOTEMPTY", "directory not empty"],
  58: ["ENOTSUP", "operation not supported"],
  69: ["EROFS", "read-only file system"],
  70: ["ESPIPE", "invalid seek"],
  75: ["EXDEV", "cross-device link not permitted"],
};

/**
 * Passes on the result of a `call`, unless it is an error number.
 * @param {number} result @param {string} syscall @param {string} [path]
 */
export function checked(result, syscall, path) {
  if (result >= 0) return result;
  const [code, description] = ERRORS[-result] ?? ERRORS[29];
  const error = new Error(`${code}: ${description}, ${syscall}${path === undefined ? "" : ` '${path}'`}`);
  throw Object.assign(error, { code, syscall }, path === undefined ? {} : { path });
}

/**
 * @param {string} code
 * @param {string} syscall
 * @param {string} path
 */
export const fail = (code, syscall, path) =>
  checked(-Number(Object.entries(ERRORS).find(([, [known]]) => known === code)?.[0]), syscall, path);
