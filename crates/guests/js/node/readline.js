// Reads a stream line by line. A step has no terminal, so there is no prompting or editing.

import { codedError } from "../support/coded-error.js";
import { guarded, markMissing, refuseOptions } from "../support/missing.js";
import { StringDecoder } from "../support/string-decoder.js";
import { ReadableStream } from "../web/streams.js";
import events from "./events.js";

const LINE_END = /\r\n|[\n\r\u2028\u2029]/;
/** How many lines may wait for a loop before the input is paused. */
const MAX_WAITING_LINES = 1024;

/** @type {new () => any} */
const EventEmitter = /** @type {any} */ (events);

class Interface extends EventEmitter {
  closed = false;
  terminal = false;
  #decoder = new StringDecoder("utf8");
  #unfinishedLine = "";
  /** A line feed that follows belongs to it, however late it comes. */
  #endedInReturn = false;
  /** @type {AsyncIterableIterator<string> | undefined} */
  #lines;
  #inputListeners = Object.entries({
    data: (/** @type {unknown} */ chunk) => this.#take(this.#decoder.write(chunk)),
    error: (/** @type {unknown} */ error) => this.emit("error", error),
    end: () => {
      if (this.#unfinishedLine !== "") this.emit("line", this.#unfinishedLine);
      this.close();
    },
  });

  /** @param {any} source The input, or options that hold it. */
  constructor(source) {
    super();
    const options = source?.input ? source : { input: source };
    refuseOptions("node:readline", options, ["terminal"]);
    if (typeof options.input?.on !== "function") {
      throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "the input must be a readable stream of node:stream");
    }
    this.input = options.input;
    for (const [event, listener] of this.#inputListeners) this.input.on(event, listener);
    if (options.signal) events.addAbortListener(options.signal, () => this.close());
    this.input.resume();
  }

  /** @param {string} text */
  #take(text) {
    if (text === "") return;
    const lines = text.slice(this.#endedInReturn && text[0] === "\n" ? 1 : 0).split(LINE_END);
    this.#endedInReturn = text.endsWith("\r");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    for (const line of lines) this.emit("line", line);
  }

  pause() {
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume() {
    this.input.resume();
    this.emit("resume");
    return this;
  }

  close() {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    for (const [event, listener] of this.#inputListeners) this.input.removeListener(event, listener);
    this.emit("close");
  }

  [Symbol.dispose]() {
    this.close();
  }

  [Symbol.asyncIterator]() {
    return (this.#lines ??= this.#queueLines().values());
  }

  #queueLines() {
    let isWanted = true;
    /** @param {any} controller */
    const start = (controller) => {
      if (this.closed) return controller.close();
      this.on("line", (/** @type {string} */ line) => {
        if (!isWanted) return;
        controller.enqueue(line);
        if (controller.desiredSize <= 0) this.input.pause();
      });
      this.on("close", () => isWanted && controller.close());
      this.on("error", (/** @type {unknown} */ error) => {
        isWanted = false;
        controller.error(error);
      });
    };
    const source = { start, pull: () => void (this.closed || this.input.resume()), cancel: () => (isWanted = false) };
    return new ReadableStream(source, { highWaterMark: MAX_WAITING_LINES });
  }
}

markMissing("node:readline.Interface", Interface.prototype, "prompt question setPrompt write");

export default guarded("node:readline", {
  createInterface: (/** @type {unknown} */ source) => new Interface(source),
  Interface,
});
