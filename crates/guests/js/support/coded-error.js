/**
 * An error with the `code` that Node gives it.
 * @param {new (message: string) => Error} Type
 * @param {string} code
 * @param {string} message
 */
export const codedError = (Type, code, message) => Object.assign(new Type(message), { code });
