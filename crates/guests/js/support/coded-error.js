/**
 * An error with the `code` that Node gives it.
 * @param {new (message: string) => Error} Type
 * @param {string} code
 * @param {string} message
 */
export const codedError = (Type, code, message) => Object.assign(new Type(message), { code });

/** What Node's modules fail with when a signal stops them. @param {unknown} [cause] */
export const abortError = (cause) =>
  Object.assign(new Error("The operation was aborted", cause === undefined ? undefined : { cause }), {
    name: "AbortError",
    code: "ABORT_ERR",
  });
