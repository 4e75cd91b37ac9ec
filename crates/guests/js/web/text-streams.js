import { encodeUtf8, viewOf } from "../support/bytes.js";
import { TextDecoder } from "./encoding.js";
import { defineInterface } from "./interfaces.js";
import { TransformStream } from "./streams.js";

const HIGH_SURROGATE = /^[\ud800-\udbff]$/;

export class TextEncoderStream {
  #stream;

  constructor() {
    // A chunk may end between the halves of a surrogate pair.
    let held = "";
    this.#stream = new TransformStream({
      transform(chunk, controller) {
        const text = `${held}${chunk}`;
        held = HIGH_SURROGATE.test(text.slice(-1)) ? text.slice(-1) : "";
        if (text !== held) controller.enqueue(encodeUtf8(text.slice(0, text.length - held.length)));
      },
      flush(controller) {
        if (held) controller.enqueue(encodeUtf8(held));
      },
    });
  }

  get encoding() {
    return "utf-8";
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

export class TextDecoderStream {
  #decoder;
  #stream;

  /** @param {string} label @param {{fatal?: boolean, ignoreBOM?: boolean}} [options] */
  constructor(label = "utf-8", options = undefined) {
    const decoder = (this.#decoder = new TextDecoder(label, options));
    /** @param {any} controller @param {string} text */
    const pass = (controller, text) => text && controller.enqueue(text);
    this.#stream = new TransformStream({
      transform: (chunk, controller) => pass(controller, decoder.decode(viewOf(chunk), { stream: true })),
      flush: (controller) => pass(controller, decoder.decode()),
    });
  }

  get encoding() {
    return this.#decoder.encoding;
  }

  get fatal() {
    return this.#decoder.fatal;
  }

  get ignoreBOM() {
    return this.#decoder.ignoreBOM;
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

defineInterface(TextEncoderStream, ({ encoding, readable, writable }) => ({ encoding, readable, writable }));
defineInterface(TextDecoderStream, ({ encoding, fatal, ignoreBOM, readable, writable }) => {
  return { encoding, fatal, ignoreBOM, readable, writable };
});
