// Calls the tools, `approve` and `onEvent` of one run.
"use strict";

const { setMaxListeners } = require("node:events");
const { inspect, types } = require("node:util");
const check = require("./checks.js");
const { RunCancelledError } = require("./errors.js").errorClasses;
const { parse, stringify } = require("./json.js");
const { eventFrom } = require("./record.js");
const { warn } = require("./warning.js");

/** @import { Call, Event } from "./native.js" */
/** @import { Checked } from "./options.js" */

/**
 * Whatever was thrown, as text for the step.
 * @param {unknown} thrown
 */
function describe(thrown) {
  if (thrown instanceof Error || types.isNativeError(thrown)) return `${thrown.name}: ${thrown.message}`;
  return typeof thrown === "string" ? thrown : inspect(thrown, { depth: 1 });
}

/**
 * The JSON that the gate takes for what `approve` returned.
 * @param {unknown} decision
 */
function decisionJson(decision) {
  if (decision === false) return '"the approver said no"';
  const isPlain = decision === true || decision === undefined || decision === null || typeof decision === "string";
  if (isPlain) return stringify("the decision", decision);
  // New arguments are wrapped, so that an answer such as `{ approved: false }` cannot approve.
  const { args } = check.only("decision", decision, ["args"]);
  return stringify("the decision", check.object("decision.args", args));
}

class Callbacks {
  #options;
  /** @type {AbortController | undefined} */
  #end;
  /** @type {Promise<void> | undefined} Settles when `onEvent` has dealt with every event so far. */
  delivered;

  /** @param {Checked} options */
  constructor(options) {
    this.#options = options;
  }

  /**
   * Starts what `message` asks for. Nothing that a callback throws gets out of here.
   * @param {Call | Event} message
   */
  receive(message) {
    if (message.kind === "event") {
      this.delivered = this.#deliver(message.json, this.delivered);
    } else if (!message.reply.isAbandoned()) {
      void (message.kind === "tool" ? this.#callTool(message) : this.#askForApproval(message));
    }
  }

  /** Tells the callbacks that are under way that nobody waits for them. */
  close() {
    this.#end?.abort(new RunCancelledError("the run has ended"));
  }

  #context() {
    if (this.#end === undefined) {
      this.#end = new AbortController();
      // Every call of the run may listen, which is no leak.
      setMaxListeners(0, this.#end.signal);
    }
    return { signal: this.#end.signal };
  }

  /** @param {Call} call */
  async #callTool({ name, json, reply }) {
    try {
      const { tools = {} } = this.#options;
      reply.send(true, await tools[name].call(json, this.#context()));
    } catch (thrown) {
      reply.send(false, describe(thrown));
    }
  }

  /** @param {Call} call */
  async #askForApproval({ json, reply }) {
    try {
      const { approve } = this.#options;
      reply.send(true, decisionJson(await approve?.(parse(json), this.#context())));
    } catch (thrown) {
      if (!reply.isAbandoned()) warn("`approve` failed, which counts as a denial", thrown);
      reply.send(false, "the approval failed");
    }
  }

  /** @param {string} json @param {Promise<void> | undefined} earlier */
  async #deliver(json, earlier) {
    await earlier;
    try {
      const { onEvent } = this.#options;
      await onEvent?.(eventFrom(json));
    } catch (thrown) {
      warn("`onEvent` failed", thrown);
    }
  }
}

exports.Callbacks = Callbacks;
