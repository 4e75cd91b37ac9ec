// The entry to the package. `index.d.ts` documents it.
"use strict";

const { unlessAborted } = require("./abort.js");
const { Backend } = require("./backend.js");
const check = require("./checks.js");
const { StepboxError } = require("./errors.js").errorClasses;
const { argumentsJson, encodingFor, inputFiles, loadRequest } = require("./inputs.js");
const { bytesOf } = require("./json.js");
const { codeTool } = require("./model-tool.js");
const { handleOf } = require("./native.js");
const { sandboxOptions } = require("./options.js");
const { Recent } = require("./recent.js");
const { RunRecord, failedRecord } = require("./record.js");
const { Runner } = require("./runner.js");
const { Session } = require("./session.js");
const { StoredRun } = require("./stored-run.js");
const { Target } = require("./target.js");

/** @import * as api from "../index.d.ts" */
/** @import { Handle, Request } from "./native.js" */

const DEFAULT_LANGUAGE = "javascript";
/** As many as the engine keeps ready. */
const KEPT_SOURCES = 64;

/** @implements {api.Sandbox} */
class Sandbox {
  #backend;
  #runner;
  /** @type {Recent<Handle>} */
  #sources = new Recent(KEPT_SOURCES);

  /** @param {api.SandboxOptions} [options] */
  constructor(options = {}) {
    const { executor = {}, toolsFrom, ...others } = check.object("options", options);
    this.#backend = new Backend(executor, toolsFrom);
    this.#runner = new Runner(this.#backend, sandboxOptions(others));
  }

  async ready() {
    await this.#runner.nativeOptions();
    const servers = await this.#backend.servers();
    return { warnings: [...(servers?.warnings ?? [])] };
  }

  /** @param {api.Code} code @param {api.Args} [args] @param {api.RunOptions} [options] */
  async run(code, args, { language = DEFAULT_LANGUAGE, entrypoint, files, signal, ...options } = {}) {
    const runner = this.#runner.with(options);
    const load = loadRequest(code, language, entrypoint);
    const request = { operation: "run", payload: argumentsJson(args, encodingFor(language)), files: inputFiles(files) };
    // A wrong option rejects, whereas code that cannot be loaded has a record.
    await unlessAborted(Promise.all([this.#runner.nativeOptions(), runner.nativeOptions()]), check.signal(signal));
    let handle;
    try {
      handle = await this.#source(load, signal);
    } catch (error) {
      if (error instanceof StepboxError && !signal?.aborted) return failedRecord(error);
      throw error;
    }
    return new RunRecord(await runner.perform(request, handle, signal));
  }

  /** @param {api.Code} code @param {api.PrepareOptions} [options] */
  async prepare(code, options = {}) {
    check.only("options", options, ["language", "entrypoint", "signal"]);
    const { language = DEFAULT_LANGUAGE, entrypoint, signal } = options;
    const handle = handleOf(await this.#runner.perform(loadRequest(code, language, entrypoint), undefined, signal));
    return Target.prepare(this.#runner, { handle, encoding: encodingFor(language) }, signal);
  }

  /** @param {string} path @param {api.LoadOptions} [options] */
  async load(path, options = {}) {
    check.only("options", options, ["trusted", "signal"]);
    const { trusted = true, signal } = options;
    const payload = JSON.stringify({ path: check.text("path", path), trusted: check.flag("trusted", trusted) });
    const handle = handleOf(await this.#runner.perform({ operation: "load_path", payload }, undefined, signal));
    return Target.prepare(this.#runner, { handle, encoding: {}, path }, signal);
  }

  /** @param {string} runId */
  async storedRun(runId) {
    return StoredRun.find(this.#runner.with({ store: true }), check.text("runId", runId));
  }

  /** @param {api.SessionOptions} [options] */
  session(options = {}) {
    check.object("options", options);
    const { language = DEFAULT_LANGUAGE, ...others } = options;
    check.text("language", language);
    return new Session(this.#runner.with(others), language);
  }

  /** @param {api.Bytes} saved @param {api.Options & api.Abortable} [options] */
  async restore(saved, { signal, ...options } = {}) {
    const bytes = bytesOf(saved);
    if (bytes === undefined) throw check.wrongType("saved", "bytes", saved);
    const runner = this.#runner.with(options);
    return Session.from(runner, await runner.perform({ operation: "restore", bytes }, undefined, signal));
  }

  /** @param {api.ModelToolOptions} [options] */
  async asTool({ name, description, ...options } = {}) {
    return codeTool(this.#runner.with(options), { name, description });
  }

  close() {
    return this.#backend.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /** @param {Request} load @param {AbortSignal | undefined} signal */
  async #source(load, signal) {
    const key = load.code === undefined ? undefined : `${load.payload}${load.code}`;
    const kept = key === undefined ? undefined : this.#sources.get(key);
    const handle = kept ?? handleOf(await this.#runner.perform(load, undefined, signal));
    if (key !== undefined) this.#sources.set(key, handle);
    return handle;
  }
}

exports.Sandbox = Sandbox;
