import { queryText } from "../core/abi.js";
import { concatenate, decodeUtf8, encodeUtf8, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";
import { defineInterface } from "./interfaces.js";
import { splitterFor, wholeUtf8 } from "./splitting.js";

const NO_BYTES = /** @type {Uint8Array} */ (new Uint8Array());

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return encodeUtf8(`${text}`);
  }

  /** @param {string} text @param {Uint8Array} target */
  encodeInto(text, target) {
    if (!(target instanceof Uint8Array)) {
      throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the destination must be a Uint8Array");
    }
    const bytes = encodeUtf8(`${text}`).subarray(0, target.length);
    const whole = bytes.subarray(0, wholeUtf8(bytes));
    target.set(whole);
    return { read: decodeUtf8(whole).length, written: whole.length };
  }
}

/** @param {string} label */
function encodingOf(label) {
  if (/^utf-?8$/i.test(label)) return "utf-8";
  try {
    return queryText({ query: "encoding", label }).toLowerCase();
  } catch {
    throw codedError(RangeError, "ERR_ENCODING_NOT_SUPPORTED", `The "${label}" encoding is not supported`);
  }
}

export class TextDecoder {
  #encoding;
  #fatal;
  #ignoreBOM;
  /** The start of a character whose other bytes have not come yet. */
  #held = NO_BYTES;
  #isPastStart = false;
  /** Only while a stream is being decoded. @type {import("./splitting.js").Splitter | undefined} */
  #splitter;

  /** @param {string} label @param {{fatal?: boolean, ignoreBOM?: boolean}} [options] */
  constructor(label = "utf-8", options = undefined) {
    this.#encoding = encodingOf(`${label}`);
    this.#fatal = Boolean(options?.fatal);
    this.#ignoreBOM = Boolean(options?.ignoreBOM);
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /** @param {unknown} input @param {{stream?: boolean}} [options] */
  decode(input = NO_BYTES, options = undefined) {
    const isStream = Boolean(options?.stream);
    const keepsMark = this.#ignoreBOM || this.#isPastStart;
    let bytes = this.#held.length > 0 ? concatenate([this.#held, viewOf(input)]) : viewOf(input);
    if (isStream || this.#splitter) {
      this.#splitter ??= splitterFor(this.#encoding);
      [bytes, this.#held] = this.#splitter(bytes, !isStream);
      this.#isPastStart = isStream && (this.#isPastStart || bytes.length > 0);
      if (!isStream) this.#splitter = undefined;
    }
    try {
      return queryText({ query: "decode", label: this.#encoding, fatal: this.#fatal, ignore_bom: keepsMark }, bytes);
    } catch (/** @type {any} */ error) {
      if (/not valid/.test(error.message)) error.code = "ERR_ENCODING_INVALID_ENCODED_DATA";
      throw error;
    }
  }
}

defineInterface(TextEncoder, ({ encoding }) => ({ encoding }));
defineInterface(TextDecoder, ({ encoding, fatal, ignoreBOM }) => ({ encoding, fatal, ignoreBOM }));
