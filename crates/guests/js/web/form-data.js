import { showAs } from "../core/inspect.js";
import { fillRandom, isBinary } from "../support/bytes.js";
import { warnOnce } from "../support/warn-once.js";
import { Blob, File } from "./blob.js";
import { ENTRIES, Iteration, Pairs } from "./pairs.js";

/** @param {any} value @param {string} [fileName] */
function fieldOf(value, fileName) {
  if (!(value instanceof Blob)) {
    if (fileName !== undefined) throw new TypeError("only a Blob can have a file name");
    // The package form-data takes these, and its build for browsers is this class.
    if (isBinary(value) || typeof value?.pipe === "function") {
      warnOnce("FormData turns a Buffer or a stream into text: to send a file, append `new Blob([bytes])`");
    }
    return `${value}`;
  }
  if (value instanceof File && fileName === undefined) return value;
  return new File([value], fileName ?? "blob", { type: value.type });
}

/** @extends {Iteration<string | File>} */
export class FormData extends Iteration {
  /** @type {Pairs<string | File>} */
  #pairs = new Pairs();

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#pairs.valuesOf(`${name}`);
  }

  /** @param {string} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {string} name @param {unknown} value @param {string} [fileName] */
  append(name, value, fileName) {
    this.#pairs.list.push([`${name}`, fieldOf(value, fileName)]);
  }

  /** @param {string} name @param {unknown} value @param {string} [fileName] */
  set(name, value, fileName) {
    this.#pairs.replace(`${name}`, fieldOf(value, fileName));
  }

  /** @param {string} name */
  delete(name) {
    this.#pairs.remove(`${name}`);
  }

  [ENTRIES]() {
    return this.#pairs.entries();
  }
}

/** @param {string} text */
const withCrlf = (text) => text.replace(/\r\n?|\n/g, "\r\n");

/** @param {string} name */
const quoted = (name) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** @param {FormData} form */
export function toMultipart(form) {
  const boundary = `----stepbox${fillRandom(new Uint8Array(12)).toHex()}`;
  const parts = [...form].flatMap(([name, value]) => {
    const heading = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
    if (typeof value === "string") return [`${heading}\r\n\r\n${withCrlf(value)}\r\n`];
    const type = value.type || "application/octet-stream";
    return [`${heading}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

showAs(FormData, (form) => Object.fromEntries(form));
