import { inspect } from "../core/inspect.js";
import { codedError } from "../support/coded-error.js";
import { defineHidden, guarded } from "../support/missing.js";

const DEFAULT_MAX_LISTENERS = 10;

/**
 * @typedef {string | symbol} Name
 * @typedef {{listener: Function, call: Function}} Registration `call` is the listener, or its wrapper from `once`.
 */

/**
 * Made on first use, since older packages mix the methods in without calling the constructor.
 * @type {WeakMap<object, {events: Map<Name, Registration[]>, max: number}>}
 */
const states = new WeakMap();

/** @param {object} emitter */
function stateOf(emitter) {
  const state = states.get(emitter) ?? { events: new Map(), max: DEFAULT_MAX_LISTENERS };
  states.set(emitter, state);
  return state;
}

/** @param {object} emitter @param {Name} name @returns {Registration[]} */
const registered = (emitter, name) => stateOf(emitter).events.get(name) ?? [];

/** @param {any} emitter @param {Name} name @param {Registration | undefined} registration */
function remove(emitter, name, registration) {
  if (!registration || !registered(emitter, name).includes(registration)) return;
  const rest = registered(emitter, name).filter((known) => known !== registration);
  if (rest.length > 0) stateOf(emitter).events.set(name, rest);
  else stateOf(emitter).events.delete(name);
  if (registered(emitter, "removeListener").length > 0) emitter.emit("removeListener", name, registration.listener);
}

/** @param {unknown} listener */
function checkListener(listener) {
  if (typeof listener !== "function")
    throw codedError(TypeError, "ERR_INVALID_ARG_TYPE", "a listener must be a function");
}

/** @param {{first: boolean}} how */
const adder = ({ first }) =>
  /** @this {any} @param {Name} name @param {Function & {listener?: Function}} call */
  function (name, call) {
    checkListener(call);
    const listener = call.listener ?? call;
    if (registered(this, "newListener").length > 0) this.emit("newListener", name, listener);
    const others = registered(this, name);
    stateOf(this).events.set(name, others.toSpliced(first ? 0 : others.length, 0, { listener, call }));
    return this;
  };

/**
 * It goes through the emitter's own methods, which a stream overrides to start and stop its flow.
 * @param {"on" | "prependListener"} add
 */
const onceAdder = (add) =>
  /** @this {any} @param {Name} name @param {Function} listener */
  function (name, listener) {
    checkListener(listener);
    let hasFired = false;
    const call = (/** @type {unknown[]} */ ...values) => {
      if (hasFired) return;
      hasFired = true;
      this.removeListener(name, call);
      listener.apply(this, values);
    };
    this[add](name, Object.assign(call, { listener }));
    return this;
  };

const methods = {
  on: adder({ first: false }),
  once: onceAdder("on"),
  prependListener: adder({ first: true }),
  prependOnceListener: onceAdder("prependListener"),

  /** @param {Name} name @param {Function} listener */
  off(name, listener) {
    remove(
      this,
      name,
      registered(this, name).findLast((known) => known.listener === listener || known.call === listener),
    );
    return this;
  },

  /** @param {Name} [name] */
  removeAllListeners(name) {
    for (const each of name === undefined ? this.eventNames() : [name]) {
      for (const registration of registered(this, each).toReversed()) remove(this, each, registration);
    }
    return this;
  },

  /** @param {Name} name @param {unknown[]} values */
  emit(name, ...values) {
    const registrations = registered(this, name);
    if (name === "error" && registrations.length === 0) {
      if (values[0] instanceof Error) throw values[0];
      throw codedError(Error, "ERR_UNHANDLED_ERROR", `Unhandled error. (${inspect(values[0])})`);
    }
    for (const { call } of registrations) call.apply(this, values);
    return registrations.length > 0;
  },

  /** @param {Name} name */
  listeners(name) {
    return registered(this, name).map(({ listener }) => listener);
  },

  /** @param {Name} name */
  listenerCount(name) {
    return registered(this, name).length;
  },

  eventNames() {
    return [...stateOf(this).events.keys()];
  },

  getMaxListeners() {
    return stateOf(this).max;
  },

  /** @param {number} max */
  setMaxListeners(max) {
    stateOf(this).max = max;
    return this;
  },
};

// Not a class, because older packages call it on their own instances.
function EventEmitter() {}
Object.assign(EventEmitter.prototype, methods, { addListener: methods.on, removeListener: methods.off });

/** @param {any} emitter @param {Name} name @param {{signal?: any}} [options] */
const once = (emitter, name, options) =>
  new Promise((resolve, reject) => {
    options?.signal?.throwIfAborted();
    options?.signal?.addEventListener("abort", () => reject(options.signal.reason));
    if (!emitter.once)
      return emitter.addEventListener(name, (/** @type {unknown} */ event) => resolve([event]), { once: true });
    emitter.once(name, (/** @type {unknown[]} */ ...values) => {
      emitter.off("error", reject);
      resolve(values);
    });
    if (name !== "error") emitter.once("error", reject);
  });

/** @param {any} signal @param {Function} listener */
function addAbortListener(signal, listener) {
  if (signal.aborted) queueMicrotask(() => listener());
  else signal.addEventListener("abort", listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
}

const events = guarded("node:events", EventEmitter);
defineHidden(EventEmitter.prototype, { constructor: events });

export default Object.assign(events, {
  addAbortListener,
  captureRejectionSymbol: Symbol.for("nodejs.rejection"),
  defaultMaxListeners: DEFAULT_MAX_LISTENERS,
  EventEmitter: events,
  once,
});
