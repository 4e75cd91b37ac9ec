// Objects in the host's S3 store, and the settings with which a library reaches the bucket of a resource.

import { unsupported } from "../core/errors.js";
import { startRequest } from "../core/loop.js";
import { concatenate, encodeUtf8, fillRandom, isBinary, viewOf } from "../support/bytes.js";
import { Blob } from "../web/blob.js";
import { getWorkspace } from "./context.js";
import { getResource } from "./values.js";

/** @typedef {{s3: string, storage?: string} | string} Location */

/** @param {Location} object */
export function parseS3Object(object) {
  if (typeof object === "object") return object;
  const [, storage, s3] = /^s3:\/\/([^/]*)\/(.+)$/.exec(object) ?? [];
  if (s3) return { storage: storage || undefined, s3 };
  throw new TypeError(`"${object}" is not an S3 object; write s3:///KEY, s3://STORAGE/KEY or {s3: KEY}`);
}

/** @param {string} [workspace] */
function requireOwn(workspace) {
  if (workspace && workspace !== getWorkspace()) throw unsupported("the S3 storage of another workspace");
}

/** @param {string} action @param {Location} object @param {string} [resource] @param {string} [workspace] */
function requestFor(action, object, resource, workspace) {
  requireOwn(workspace);
  const { s3: key, storage } = parseS3Object(object) ?? {};
  if (typeof key !== "string") throw new TypeError("an S3 object needs its key as text, as in {s3: 'reports/a.csv'}");
  return { kind: "s3", action, key, storage, resource };
}

/** @param {Location} object @param {string} [resource] @param {string} [workspace] */
export const loadS3File = async (object, resource, workspace) =>
  (await startRequest(requestFor("read", object, resource, workspace)).answer).body;

/** @param {Location} object @param {string} [resource] @param {string} [workspace] */
export const loadS3FileStream = async (object, resource, workspace) =>
  new Blob([await loadS3File(object, resource, workspace)]);

/** @param {any} content Text, bytes, a `Blob`, or a stream of any of them. @returns {Promise<Uint8Array>} */
async function bytesOf(content) {
  if (typeof content === "string") return encodeUtf8(content);
  if (isBinary(content)) return viewOf(content);
  if (typeof content?.arrayBuffer === "function") return viewOf(await content.arrayBuffer());
  if (content?.[Symbol.asyncIterator]) return concatenate(await Array.fromAsync(content, bytesOf));
  throw new TypeError("the content of an S3 object must be text, bytes, a Blob or a stream");
}

function madeUpKey() {
  const random = new Uint8Array(8);
  fillRandom(random);
  return `windmill_uploads/upload_${random.toHex()}.file`;
}

/**
 * @param {Location | null | undefined} object
 * @param {unknown} content
 * @param {string} [resource]
 * @param {string} [contentType]
 * @param {string} [disposition]
 * @param {string} [workspace]
 */
export async function writeS3File(object, content, resource, contentType, disposition, workspace) {
  const request = requestFor("write", object || { s3: "" }, resource, workspace);
  request.key ||= madeUpKey();
  const headers = { content_type: contentType, content_disposition: disposition };
  await startRequest({ ...request, ...headers }, await bytesOf(content)).answer;
  return request.storage ? { s3: request.key, storage: request.storage } : { s3: request.key };
}

/** @param {Location} object @param {string} [workspace] */
export async function deleteS3File(object, workspace) {
  await startRequest(requestFor("delete", object, undefined, workspace)).answer;
}

/** @param {string} [path] @param {string} [workspace] */
export async function denoS3LightClientSettings(path, workspace) {
  requireOwn(workspace);
  // The keys of the host's own store never enter a sandbox.
  if (!path) throw unsupported("a connection to the workspace's own S3 storage, without the path of an s3 resource,");
  const resource = await getResource(path);
  if (!resource?.endPoint) throw new TypeError(`${path} is not an s3 resource, since it has no endPoint`);
  return resource;
}
