import { queryText } from "../core/abi.js";
import { unsupported } from "../core/errors.js";
import { showAs } from "../core/inspect.js";
import { concatenate, decodeUtf8, encodeUtf8, viewOf } from "../support/bytes.js";
import { codedError } from "../support/coded-error.js";

const SINGLE_BYTE = /^(windows-|iso-8859-|koi8-|ibm|macintosh|x-mac-)/;

/**
 * The length of `bytes` without a last UTF-8 character that is cut short.
 * @param {Uint8Array} bytes
 */
export function wholeLength(bytes) {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const leadingOnes = Math.clz32(~(bytes[bytes.length - back] << 24));
    if (leadingOnes !== 1) return leadingOnes > back && leadingOnes <= 4 ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return encodeUtf8(String(text));
  }

  /** @param {string} text @param {Uint8Array} target */
  encodeInto(text, target) {
    const bytes = encodeUtf8(text).subarray(0, target.length);
    const whole = bytes.subarray(0, wholeLength(bytes));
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
  #held = new Uint8Array();
  #isMidStream = false;

  /** @param {string} label @param {{fatal?: boolean, ignoreBOM?: boolean}} [options] */
  constructor(label = "utf-8", options) {
    this.encoding = encodingOf(String(label));
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  /** @param {unknown} input @param {{stream?: boolean}} [options] */
  decode(input = new Uint8Array(), options) {
    const { encoding, fatal } = this;
    const isStream = Boolean(options?.stream) && !SINGLE_BYTE.test(encoding);
    if (isStream && encoding !== "utf-8") throw unsupported(`decoding ${encoding} with { stream: true }`);
    const bytes = this.#held.length > 0 ? concatenate([this.#held, viewOf(input)]) : viewOf(input);
    const end = isStream ? wholeLength(bytes) : bytes.length;
    const keepsMark = this.ignoreBOM || this.#isMidStream;
    this.#held = bytes.slice(end);
    this.#isMidStream = isStream && (this.#isMidStream || end > 0);
    return queryText({ query: "decode", label: encoding, fatal, ignore_bom: keepsMark }, bytes.subarray(0, end));
  }
}

showAs(TextEncoder);
showAs(TextDecoder);
