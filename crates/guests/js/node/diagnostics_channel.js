// Named channels, on which database drivers tell whoever listens what they do.

import { ticks } from "../core/loop.js";
import { guarded, markMissing } from "../support/missing.js";

const TRACE_EVENTS = /** @type {const} */ (["start", "end", "asyncStart", "asyncEnd", "error"]);

/** @typedef {string | symbol} Name */

class Channel {
  /** @type {Function[]} */
  #subscribers = [];

  /** @param {Name} name */
  constructor(name) {
    this.name = name;
  }

  get hasSubscribers() {
    return this.#subscribers.length > 0;
  }

  /** @param {Function} subscriber */
  subscribe(subscriber) {
    this.#subscribers = [...this.#subscribers, subscriber];
  }

  /** @param {Function} subscriber */
  unsubscribe(subscriber) {
    const index = this.#subscribers.indexOf(subscriber);
    if (index >= 0) this.#subscribers = this.#subscribers.toSpliced(index, 1);
    return index >= 0;
  }

  /** @param {unknown} message */
  publish(message) {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        // The publisher must not see it; as in Node, it is uncaught.
        ticks.push(() => {
          throw error;
        });
      }
    }
  }

  /** @param {unknown} message @param {Function} run @param {unknown} [self] @param {unknown[]} values */
  runStores(message, run, self, ...values) {
    this.publish(message);
    return Reflect.apply(run, self, values);
  }
}

/** @type {Map<Name, Channel>} */
const channels = new Map();

/** @param {Name} name */
function channel(name) {
  const found = channels.get(name) ?? new Channel(name);
  channels.set(name, found);
  return found;
}

class TracingChannel {
  /** @param {string | Record<string, Channel>} source A name, or the channels. */
  constructor(source) {
    const named = (/** @type {string} */ event) =>
      typeof source === "string" ? channel(`tracing:${source}:${event}`) : source[event];
    this.start = named("start");
    this.end = named("end");
    this.asyncStart = named("asyncStart");
    this.asyncEnd = named("asyncEnd");
    this.error = named("error");
  }

  get hasSubscribers() {
    return TRACE_EVENTS.some((event) => this[event].hasSubscribers);
  }

  /** @param {Record<string, Function>} subscribers */
  subscribe(subscribers) {
    for (const event of TRACE_EVENTS) if (subscribers[event]) this[event].subscribe(subscribers[event]);
  }

  /** @param {Record<string, Function>} subscribers */
  unsubscribe(subscribers) {
    const events = TRACE_EVENTS.filter((event) => subscribers[event]);
    return events.filter((event) => this[event].unsubscribe(subscribers[event])).length === events.length;
  }

  /** @param {any} context @param {() => unknown} run */
  #trace(context, run) {
    this.start.publish(context);
    try {
      return run();
    } catch (error) {
      this.error.publish(Object.assign(context, { error }));
      throw error;
    } finally {
      this.end.publish(context);
    }
  }

  /** @param {any} context @param {{error: unknown} | {result: unknown}} outcome @param {() => unknown} proceed */
  #resume(context, outcome, proceed) {
    Object.assign(context, outcome);
    if ("error" in outcome) this.error.publish(context);
    try {
      return this.asyncStart.runStores(context, proceed);
    } finally {
      this.asyncEnd.publish(context);
    }
  }

  /** @param {Function} run @param {any} context @param {unknown} [self] @param {unknown[]} values */
  traceSync(run, context = {}, self, ...values) {
    return this.#trace(context, () => (context.result = Reflect.apply(run, self, values)));
  }

  /** @param {Function} run @param {any} context @param {unknown} [self] @param {unknown[]} values */
  tracePromise(run, context = {}, self, ...values) {
    if (!this.hasSubscribers) return Reflect.apply(run, self, values);
    return this.#trace(context, () =>
      Promise.resolve(Reflect.apply(run, self, values)).then(
        (result) => this.#resume(context, { result }, () => result),
        (error) => this.#resume(context, { error }, () => Promise.reject(error)),
      ),
    );
  }

  /**
   * @param {Function} run
   * @param {number} position
   * @param {any} context
   * @param {unknown} [self]
   * @param {any[]} values
   */
  traceCallback(run, position = -1, context = {}, self, ...values) {
    if (!this.hasSubscribers) return Reflect.apply(run, self, values);
    const callback = values.at(position);
    const traced = (/** @type {unknown[]} */ ...outcome) =>
      this.#resume(context, outcome[0] ? { error: outcome[0] } : { result: outcome[1] }, () => callback(...outcome));
    return this.#trace(context, () => Reflect.apply(run, self, values.with(position, traced)));
  }
}

markMissing("Channel", Channel.prototype, "bindStore unbindStore");

export default guarded("node:diagnostics_channel", {
  Channel,
  channel,
  /** @param {Name} name */
  hasSubscribers: (name) => channel(name).hasSubscribers,
  /** @param {Name} name @param {Function} subscriber */
  subscribe: (name, subscriber) => channel(name).subscribe(subscriber),
  /** @param {Name} name @param {Function} subscriber */
  unsubscribe: (name, subscriber) => channel(name).unsubscribe(subscriber),
  /** @param {string | Record<string, Channel>} source */
  tracingChannel: (source) => new TracingChannel(source),
});
