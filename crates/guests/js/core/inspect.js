/** @param {unknown} value */
export const inspect = (value) => (typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value));
