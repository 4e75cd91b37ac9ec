// What a sandbox has on the native side: its executor, its MCP servers, and options for each set of settings.
"use strict";

const check = require("./checks.js");
const { BadArgsError } = require("./errors.js").errorClasses;
const { stringify } = require("./json.js");
const { addon, complete, handleOf } = require("./native.js");
const { executorSettings } = require("./options.js");
const { Recent } = require("./recent.js");
const { warn } = require("./warning.js");

/** @import { Handle, Options, Request } from "./native.js" */
/** @typedef {{ handle: Handle, options: Options, warnings: string[] }} Servers */

const KEPT_SETTINGS = 16;

/** @param {unknown} toolsFrom @returns {Request} */
function connectRequest(toolsFrom) {
  if (typeof toolsFrom === "string" || toolsFrom instanceof URL) {
    return { operation: "connect_file", payload: JSON.stringify({ path: check.path("toolsFrom", toolsFrom) }) };
  }
  return { operation: "connect", payload: stringify("`toolsFrom`", check.object("toolsFrom", toolsFrom)) };
}

/** It makes everything on first use. What failed is tried again on the next. */
class Backend {
  #executor;
  #connectRequest;
  /** @type {Promise<Servers> | undefined} */
  #servers;
  #isClosed = false;
  /** @type {Recent<Promise<Options>>} */
  #options = new Recent(KEPT_SETTINGS);

  /** @param {unknown} executor @param {unknown} toolsFrom */
  constructor(executor, toolsFrom) {
    this.#executor = executorSettings(executor);
    this.#connectRequest = toolsFrom === undefined ? undefined : connectRequest(toolsFrom);
  }

  /** @param {string} settings @param {boolean} approves @param {boolean} listens */
  options(settings, approves, listens) {
    const key = `${approves} ${listens} ${settings}`;
    let options = this.#options.get(key);
    if (options === undefined) {
      options = this.servers().then((servers) => this.#configure(settings, approves, listens, servers?.handle));
      this.#options.set(key, options);
      options.catch(() => this.#options.delete(key));
    }
    return options;
  }

  async servers() {
    if (this.#connectRequest !== undefined && this.#servers === undefined) {
      if (this.#isClosed) throw new BadArgsError("the sandbox is closed, and does not connect to its MCP servers");
      this.#servers = this.#connect(this.#connectRequest);
      this.#servers.catch(() => (this.#servers = undefined));
    }
    return this.#servers;
  }

  async close() {
    this.#isClosed = true;
    // Whoever asked for the connection has been given its error.
    const servers = await this.#servers?.catch(() => undefined);
    if (servers === undefined) return;
    await complete((inbox) => addon.perform(servers.options, { operation: "close_servers" }, servers.handle, inbox));
  }

  /** @param {string} run @param {boolean} approves @param {boolean} listens @param {Handle} [servers] */
  async #configure(run, approves, listens, servers) {
    const settings = { executor: this.#executor, run, approves, listens };
    const { options } = await complete((inbox) => addon.configure(settings, servers, inbox));
    return /** @type {Options} */ (options);
  }

  /** @param {Request} request */
  async #connect(request) {
    const options = await this.#configure("{}", false, false);
    const output = await complete((inbox) => addon.perform(options, request, undefined, inbox));
    /** @type {string[]} */
    const warnings = JSON.parse(output.json);
    for (const warning of warnings) warn(warning);
    return { handle: handleOf(output), options, warnings };
  }
}

exports.Backend = Backend;
