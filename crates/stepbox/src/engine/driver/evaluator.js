// Evaluates one expression of a flow. It runs as a step with no grants.

const AsyncFunction = /** @type {FunctionConstructor} */ (async function () {}.constructor);
const MAX_MISSES = 20;
const MAX_KEYS = 100;

/** @typedef {{object: string, key: string, keys?: string[], found?: string}} Miss */
/** @typedef {{value?: unknown, thrown?: {name: string, message: string}, wanted?: string, misses: Miss[]}} Reply */

/**
 * @param {string} body reads with `$at(object, key, site)` wherever something should be found
 * @param {string[]} sites the text of the object at each site
 * @param {Record<string, any>} names
 * @param {[string[], number][]} sparse the arrays in `names` that came as an object of some items, with their lengths
 * @param {string[]} absent the ids that the body names and that have no result
 * @param {Record<string, {value?: unknown, error?: string}>} known variables and resources, by reference
 * @param {boolean} test whether only the value's truth counts
 * @returns {Promise<Reply>}
 */
export async function main(body, sites, names, sparse, absent, known, test) {
  /** @type {Reply} */
  const reply = { misses: [] };
  for (const [path, length] of sparse) {
    const holder = path.slice(0, -1).reduce((value, key) => value[key], names);
    const key = path[path.length - 1];
    const array = Object.assign([], holder[key]);
    array.length = length;
    holder[key] = array;
  }
  for (const id of absent) names.results[id] = null;

  /** @type {(object: any, key: any, site: number) => unknown} */
  const at = (object, key, site) => {
    const isResults = object === names.results && object !== undefined;
    const value = object?.[key];
    if (value !== undefined && !(isResults && absent.includes(key))) return value;
    // A link that was missing has been reported already.
    if (object !== undefined && reply.misses.length < MAX_MISSES && !(object === null && reply.misses.length > 0)) {
      reply.misses.push({ object: isResults ? "results" : sites[site], key: String(key), ...describe(object) });
    }
    return isResults ? null : object[key];
  };
  /** @type {(scheme: string) => (path: string) => unknown} */
  const lookUp = (scheme) => (path) => {
    const reference = scheme + String(path).replace(/^\$(var|res):/, "");
    if (!Object.hasOwn(known, reference)) reply.wanted ??= reference;
    const { value, error } = known[reference] ?? { error: "not looked up yet" };
    if (error !== undefined) throw new Error(error);
    return value;
  };

  const scope = { ...names, $at: at, variable: lookUp("$var:"), resource: lookUp("$res:") };
  try {
    const value = await new AsyncFunction(...Object.keys(scope), `{${body}}`)(...Object.values(scope));
    // Unlike in a step's result, properties that are undefined are dropped.
    reply.value = test ? Boolean(value) : JSON.parse(JSON.stringify(value ?? null) ?? "null");
  } catch (/** @type {any} */ error) {
    reply.thrown = { name: String(error?.name ?? "Error"), message: String(error?.message ?? error) };
  }
  return reply;
}

/** @param {unknown} value */
function describe(value) {
  if (Array.isArray(value)) return { found: `an array of ${value.length}` };
  if (value === null) return { found: "null" };
  return typeof value === "object" ? { keys: Object.keys(value).slice(0, MAX_KEYS) } : { found: "not an object" };
}
