// What scripts for Bun commonly use of its global.

import { environment } from "../core/environment.js";
import { unsupported } from "../core/errors.js";
import { startTimer } from "../core/loop.js";
import path from "../node/path.js";
import { Blob, bytesOfBlob, CONTENT } from "../web/blob.js";
import { Response } from "../web/response.js";
import { ReadableStream } from "../web/streams.js";
import { viewOf } from "./bytes.js";
import { calls } from "./files.js";
import { guarded, markMissing } from "./missing.js";
import { pathOf } from "./paths.js";
import { nanoseconds } from "./process.js";

/** @type {Record<string, string>} */
const MEDIA_TYPES = {
  ".csv": "text/csv",
  ".html": "text/html;charset=utf-8",
  ".jpeg": "image/jpeg",
  ".jpg": "image/jpeg",
  ".json": "application/json;charset=utf-8",
  ".pdf": "application/pdf",
  ".png": "image/png",
  ".txt": "text/plain;charset=utf-8",
  ".xml": "application/xml",
  ".zip": "application/zip",
};

/** @param {string} name */
const statOf = (name) => calls.stat(name, { throwIfNoEntry: false });

/** A blob that reads its file whenever its content is needed, also as the body of a request. */
class BunFile extends Blob {
  /** @param {unknown} file @param {{type?: string}} [options] */
  constructor(file, options) {
    const name = pathOf(file);
    super([], { type: options?.type ?? MEDIA_TYPES[path.extname(name).toLowerCase()] ?? "application/octet-stream" });
    this.name = name;
  }

  [CONTENT]() {
    return viewOf(calls.readFile(this.name));
  }

  get size() {
    return Number(Object(statOf(this.name)).size ?? 0);
  }

  get lastModified() {
    return Number(Object(statOf(this.name)).mtimeMs ?? 0);
  }

  async exists() {
    return statOf(this.name)?.isFile() ?? false;
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async stat() {
    return calls.stat(this.name);
  }

  /** @param {unknown} data */
  write(data) {
    return write(this, data);
  }

  async delete() {
    calls.unlink(this.name);
  }

  unlink() {
    return this.delete();
  }
}

markMissing("BunFile", BunFile.prototype, "writer formData");

/** @param {unknown} target @param {any} data @param {{createPath?: boolean}} [options] */
async function write(target, data, options) {
  const name = target instanceof BunFile ? target.name : pathOf(target);
  // A response is read first. Anything else is written at once, also if nobody awaits that.
  const content = data instanceof Response ? await data.arrayBuffer() : data;
  if (content === undefined || content === null) throw new TypeError("Bun.write needs something to write");
  if (content instanceof ReadableStream) throw unsupported("Bun.write of a stream that is not in a Response");
  const bytes = bytesOfBlob(new Blob(Array.isArray(content) ? content : [content]));
  if (options?.createPath !== false) calls.mkdir(path.dirname(name), { recursive: true });
  calls.writeFile(name, bytes);
  return bytes.length;
}

export const Bun = guarded("Bun", {
  env: environment,
  nanoseconds,
  write,
  /** @param {unknown} file @param {{type?: string}} [options] */
  file: (file, options) => new BunFile(file, options),
  /** @param {number | Date} until */
  sleep(until) {
    const delay = until instanceof Date ? until.getTime() - Date.now() : Number(until);
    return new Promise((resolve) => startTimer(delay > 0 ? delay : 0, () => resolve(undefined)));
  },
});
