// One `readable.pipe(target)`.

import { process } from "../support/process.js";
import { fail, nextTick } from "./state.js";

export class Pipe {
  /** The target has asked for a pause, and has not drained since. */
  isFull = false;
  #source;
  /** Each emitter with an event and our listener. @type {[any, string, Function][]} */
  #listeners = [];

  /** @param {any} source @param {any} target */
  constructor(source, target) {
    this.#source = source;
    this.target = target;
  }

  /** @param {boolean} endsTarget */
  start(endsTarget) {
    const [source, target] = [this.#source, this.target];
    const unpipe = () => source.unpipe(target);
    const end = endsTarget && target !== process.stdout && target !== process.stderr ? () => target.end() : unpipe;
    if (source._readableState.endEmitted) nextTick(end);
    else this.#listen(source, "end", end);
    this.#listen(source, "data", (/** @type {unknown} */ chunk) => target.write(chunk) === false && this.#pause());
    this.#listen(target, "drain", () => this.#drained());
    this.#listen(target, "error", (/** @type {unknown} */ error) => this.#failed(error), "prependListener");
    this.#listen(target, "close", unpipe);
    this.#listen(target, "finish", unpipe);
    target.emit?.("pipe", source);
    if (target.writableNeedDrain === true) this.#pause();
    else if (!source._readableState.flowing) source.resume();
  }

  stop() {
    for (const [emitter, event, listener] of this.#listeners.splice(0)) emitter.removeListener?.(event, listener);
    this.target.emit?.("unpipe", this.#source);
    if (this.isFull && this.#source._readableState.links.length > 0) this.#drained();
  }

  /**
   * The process's own streams are no emitters.
   * @param {any} emitter
   * @param {string} event
   * @param {Function} listener
   */
  #listen(emitter, event, listener, method = "on") {
    emitter[method]?.(event, listener);
    this.#listeners.push([emitter, event, listener]);
  }

  #pause() {
    if (this.#listeners.length === 0) return;
    this.isFull = true;
    this.#source.pause();
  }

  #drained() {
    this.isFull = false;
    const isBlocked = this.#source._readableState.links.some((/** @type {Pipe} */ link) => link.isFull);
    if (!isBlocked && this.#source.listenerCount("data") > 0) this.#source.resume();
  }

  /** Our listener must not count as handling the error. @param {unknown} error */
  #failed(error) {
    const { target } = this;
    this.#source.unpipe(target);
    if (target.listenerCount("error") > 0) return;
    if (target._writableState?.errorEmitted === false) fail(target, error);
    else target.emit("error", error);
  }
}
