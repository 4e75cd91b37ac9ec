// The values beyond JSON that snippets and tools exchange with the host. Bytes travel as `{"$bytes": BASE64}`.

export const BYTES_KEY = "$bytes";

/**
 * A replacer for `JSON.stringify`.
 * @this {any}
 * @param {string} key
 * @param {unknown} value
 */
export function replaceRich(key, value) {
  if (typeof value !== "object" || value === null) return typeof value === "bigint" ? `${value}` : value;
  // A Buffer has been through its `toJSON` by now.
  const original = this[key];
  if (original instanceof Uint8Array) return { [BYTES_KEY]: original.toBase64() };
  if (value instanceof ArrayBuffer) return { [BYTES_KEY]: new Uint8Array(value).toBase64() };
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) return Array.from(/** @type {any} */ (value));
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return value.keys().every(isName) ? Object.fromEntries(value) : [...value];
  return value;
}

/** @param {unknown} key */
const isName = (key) => typeof key === "string";

/**
 * `value` with a Buffer wherever it has bytes. It is changed in place.
 * @param {any} value
 * @returns {any}
 */
export function revived(value) {
  if (typeof value !== "object" || value === null) return value;
  const keys = Object.keys(value);
  if (keys.length === 1 && typeof value[BYTES_KEY] === "string") {
    try {
      return bytesFrom(Uint8Array.fromBase64(value[BYTES_KEY]));
    } catch {
      return value;
    }
  }
  for (const key of keys) if (typeof value[key] === "object") value[key] = revived(value[key]);
  return value;
}

/** @type {(bytes: Uint8Array) => Uint8Array} */
let bytesFrom = (bytes) => bytes;

/** Buffer lies above this module. @param {typeof bytesFrom} convert */
export const giveBytesAs = (convert) => void (bytesFrom = convert);
