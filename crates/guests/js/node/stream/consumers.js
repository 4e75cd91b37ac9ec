import { parse } from "../../core/abi.js";
import { asBuffer } from "../../support/buffer.js";
import { viewOf } from "../../support/bytes.js";
import { guarded } from "../../support/missing.js";
import { Blob } from "../../web/blob.js";
import { TextDecoder } from "../../web/encoding.js";

/** @typedef {AsyncIterable<unknown>} Chunks */

/** @param {Chunks} stream */
const blob = async (stream) => new Blob(await Array.fromAsync(stream));

/** @param {Chunks} stream */
const bytes = async (stream) => (await blob(stream)).bytes();

/** @param {Chunks} stream */
async function text(stream) {
  const decoder = new TextDecoder();
  let whole = "";
  for await (const chunk of stream) {
    whole += typeof chunk === "string" ? chunk : decoder.decode(viewOf(chunk), { stream: true });
  }
  return whole + decoder.decode();
}

export default guarded("node:stream/consumers", {
  blob,
  bytes,
  text,
  arrayBuffer: async (/** @type {Chunks} */ stream) => (await bytes(stream)).buffer,
  buffer: async (/** @type {Chunks} */ stream) => asBuffer(await bytes(stream)),
  json: async (/** @type {Chunks} */ stream) => parse(await text(stream)),
});
