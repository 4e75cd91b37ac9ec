// The native module, which `src/` implements, and the turning of its messages into promises.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const { errorFrom } = require("./errors.js");

/**
 * @typedef {{ readonly nativeType: "handle" }} Handle A target, a session, a code tool or connected servers.
 * @typedef {{ readonly nativeType: "options" }} Options An engine, and the options of runs on it.
 * @typedef {{ send(succeeded: boolean, text: string): void, isAbandoned(): boolean }} Reply
 * @typedef {{ cancel(): void }} Task Its operation is also cancelled when it is collected.
 * @typedef {{ executor: string, run: string, approves: boolean, listens: boolean }} Settings
 * @typedef {[name: string, bytesOrPath: Buffer | string]} InputFile
 * @typedef {{ operation: string, payload?: string, code?: string, bytes?: Buffer, files?: InputFile[] }} Request
 * @typedef {Request & { hasOwnOptions?: boolean }} NativeRequest
 *
 * @typedef {{ kind: "tool" | "approval", name: string, json: string, reply: Reply }} Call
 * @typedef {{ kind: "event", json: string }} Event
 * @typedef {{ json: string, taggedResult?: string, blobs: Buffer[], handle?: Handle, options?: Options }} Output
 * @typedef {Output & ({ kind: "done" } | { kind: "failed" } | { kind: "cancelled" })} LastMessage
 * @typedef {(message: Call | Event | LastMessage) => void} Inbox
 */

/**
 * @typedef {object} Addon
 * @property {(settings: Settings, servers: Handle | undefined, inbox: Inbox) => Task} configure
 * @property {(options: Options, request: NativeRequest, handle: Handle | undefined, inbox: Inbox) => Task} perform
 * @property {(record: string) => string} modelText
 * @property {(name: string, description: string, schema: string) => string} toolSpec
 * @property {(name: string, schema: string, given: string) => string} toolArguments
 */

/** @type {Addon} */
const addon = require(require.resolve("../stepbox.node"));

/**
 * Starts an operation and gives its output. With an abort, it rejects once the operation has stopped.
 * @param {(inbox: Inbox) => Task} start
 * @param {AbortSignal} [signal] It has not aborted yet.
 * @param {(message: Call | Event) => void} [receive] Is called in the caller's async context.
 * @returns {Promise<Output>}
 */
function complete(start, signal, receive) {
  return new Promise((resolve, reject) => {
    const context = new AsyncResource("stepbox");
    // The inbox refers to this, and so keeps the task from being collected.
    const cancel = () => task.cancel();
    const task = start((message) => {
      if (message.kind === "tool" || message.kind === "approval" || message.kind === "event") {
        if (receive && !signal?.aborted) context.runInAsyncScope(receive, undefined, message);
        return;
      }
      signal?.removeEventListener("abort", cancel);
      if (message.kind === "done") resolve(message);
      else reject(message.kind === "failed" ? errorFrom(JSON.parse(message.json)) : signal?.reason);
    });
    signal?.addEventListener("abort", cancel, { once: true });
  });
}

/**
 * Calls one of the functions that return at once, and gives its error the right class.
 * @param {(addon: Addon) => string} call
 */
function callNow(call) {
  try {
    return call(addon);
  } catch (error) {
    throw error instanceof Error && error.message.startsWith("{") ? errorFrom(JSON.parse(error.message)) : error;
  }
}

/**
 * What an operation made.
 * @param {Output} output
 */
function handleOf(output) {
  return /** @type {Handle} */ (output.handle);
}

exports.addon = addon;
exports.callNow = callNow;
exports.complete = complete;
exports.handleOf = handleOf;
