// Variables, resources and the kinds of state.

import { warn } from "../core/abi.js";
import { send } from "./calls.js";

/** @param {string} path */
const variablePath = (path) => path.replace(/^(\$var:|var:\/\/)/, "");

/** @param {string} path */
const resourcePath = (path) => path.replace(/^(\$res:|res:\/\/)/, "");

/** @param {string} path */
export const getVariable = async (path) => send({ kind: "get_variable", path: variablePath(path) });

/** @param {string} path @param {string} value @param {boolean} [secret] */
export async function setVariable(path, value, secret) {
  if (typeof value !== "string") throw new TypeError("the value of a variable must be a string");
  await send({ kind: "set_variable", path: variablePath(path), value, secret: Boolean(secret) });
}

/**
 * Without a path, this and `setResource` mean the script's state.
 * @param {string | null} [path]
 */
export async function getResource(path, undefinedIfEmpty = false) {
  if (path === undefined || path === null) return (await send({ kind: "get_state" })) ?? undefined;
  try {
    return await send({ kind: "get_resource", path: resourcePath(path) });
  } catch (/** @type {any} */ error) {
    if (undefinedIfEmpty && error.name === "NotFound") return undefined;
    throw error;
  }
}

/** @param {unknown} value @param {string | null} [path] */
export async function setResource(value = null, path) {
  const isState = path === undefined || path === null;
  await send(isState ? { kind: "set_state", value } : { kind: "set_resource", path: resourcePath(path), value });
}

/** @param {string} [path] */
export const getState = (path) => getResource(path, true);

/** @param {unknown} value */
export const resolveDefaultResource = async (value) =>
  typeof value === "string" && value.startsWith("$res:") ? getResource(value, true) : value;

/** @param {string} path */
export async function databaseUrlFromResource(path) {
  const { user, password, host, port, dbname, sslmode, options } = await getResource(path);
  const [name, secret, database] = [user, password, dbname].map((part) => encodeURIComponent(part ?? ""));
  const given = Object.entries({ sslmode, options }).filter(([, value]) => value);
  const query = given.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&");
  return `postgresql://${name}:${secret}@${host}:${port ?? 5432}/${database}${query && "?"}${query}`;
}

/**
 * Outside a flow, Windmill's client complains and goes on, unless it is told to throw.
 * @param {import("../core/loop.js").HostRequest} request
 * @param {boolean} [errorIfNotPossible]
 */
async function sendInFlow(request, errorIfNotPossible) {
  try {
    return await send(request);
  } catch (/** @type {any} */ error) {
    if (errorIfNotPossible || error.name !== "NotInFlow") throw error;
    warn(error.message);
    return undefined;
  }
}

/** @param {string} key @param {boolean} [errorIfNotPossible] */
export const getFlowUserState = (key, errorIfNotPossible) =>
  sendInFlow({ kind: "get_user_state", name: String(key) }, errorIfNotPossible);

/** @param {string} key @param {unknown} value @param {boolean} [errorIfNotPossible] */
export async function setFlowUserState(key, value, errorIfNotPossible) {
  await sendInFlow({ kind: "set_user_state", name: String(key), value: value ?? null }, errorIfNotPossible);
}
