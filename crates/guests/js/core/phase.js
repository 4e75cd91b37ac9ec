// What tells preparing from running.

/** @type {PromiseWithResolvers<void>} */
export const runBegins = Promise.withResolvers();

export const preparing = {
  /** False once the image is made. */
  active: true,
  /** The environment variables that were looked for, and taken to be unset. @type {Set<string>} */
  unsetVariables: new Set(),
};
