// curl, over the host's HTTP client.

import { millisecondsSinceStart } from "../../core/abi.js";
import { kindOf } from "../../core/errors.js";
import { cancel, startRequest, startTimer } from "../../core/loop.js";
import path from "../../node/path.js";
import { URL } from "../../web/url.js";
import { endStep, Lack, warnOnce } from "../ending.js";
import { binaryString, bytesOf, encoded } from "../text.js";
import { parseCurlOptions } from "./curl-options.js";
import { requestOf } from "./curl-request.js";
import { UsageError } from "./options.js";
import { MAX_MILLISECONDS, pause } from "./sleep.js";

const CA_ADVICE = "to trust a private certificate authority, pass --ca-file";
const [USAGE_ERROR, CANNOT_CONNECT, HTTP_ERROR, TIMED_OUT] = [2, 7, 22, 28];
/** @type {Record<string, number>} */
const EXIT_CODES = { InvalidRequest: 3, TimeoutError: TIMED_OUT, TooManyRedirects: 47, TlsError: 60 };
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];

/**
 * Of the calls that the policy denied. A later one that succeeds clears `last`.
 * @type {{first?: Error, last?: Error}}
 */
export const refusals = {};

/** @typedef {import("./curl-request.js").Parsed["last"]} Options */
/** @typedef {{status: number, status_text: string, url: string, headers: [string, string][]}} Head */
/** @typedef {{head?: Head, body: string, exitCode: number, complaint?: string, isDenied?: boolean}} Transfer */

/** @param {Options} options @param {string} name */
function numberOf(options, name) {
  const value = Number(options.get(name) ?? 0);
  if (!(value >= 0)) throw new UsageError(`option --${name}: expected a proper numerical parameter`, USAGE_ERROR);
  return value;
}

/**
 * @param {Awaited<ReturnType<typeof requestOf>>} request @param {Options} options @param {Shell.Signal} [signal]
 * @returns {Promise<Transfer>}
 */
async function send({ body: sent, ...request }, options, signal) {
  const milliseconds = 1000 * numberOf(options, "max-time");
  let timer = 0;
  try {
    const { value: head, body } = await new Promise((resolve, reject) => {
      const { id, answer } = startRequest({ kind: "http", ...request }, sent);
      const giveUp = () => {
        cancel(id);
        reject(Object.assign(new Error("Operation timed out"), { name: "TimeoutError" }));
      };
      // The host's own timeout is for each read, and this one is for the whole transfer.
      if (milliseconds > 0) timer = startTimer(Math.min(milliseconds, MAX_MILLISECONDS), giveUp);
      signal?.addEventListener("abort", giveUp);
      answer.then(resolve, reject);
    }).finally(() => cancel(timer));
    refusals.last = undefined;
    const fails = head.status >= 400 && (options.has("fail") || options.has("fail-with-body"));
    if (!fails) return { head, body: binaryString(body), exitCode: 0 };
    const complaint = `The requested URL returned error: ${head.status}`;
    return { head, body: options.has("fail") ? "" : binaryString(body), exitCode: HTTP_ERROR, complaint };
  } catch (/** @type {any} */ error) {
    const isDenied = kindOf(error) === "denied";
    if (!isDenied && kindOf(error) !== "exception") return endStep(error);
    if (isDenied) refusals.first ??= error;
    if (isDenied) refusals.last = error;
    return { body: "", exitCode: EXIT_CODES[error.name] ?? CANNOT_CONNECT, complaint: error.message, isDenied };
  }
}

/** @param {Transfer} transfer @param {Options} options */
function isWorthRetrying({ head, exitCode, isDenied }, options) {
  if (isDenied) return false;
  if (exitCode === TIMED_OUT || PASSING_STATUSES.includes(head?.status ?? 0)) return true;
  return options.has("retry-all-errors")
    ? exitCode !== 0
    : options.has("retry-connrefused") && exitCode === CANNOT_CONNECT;
}

/** @param {() => Promise<Transfer>} attempt @param {Options} options @param {Shell.Signal} [signal] */
async function withRetries(attempt, options, signal) {
  const deadline = millisecondsSinceStart() + (1000 * numberOf(options, "retry-max-time") || Infinity);
  for (let retries = 0; ; retries++) {
    const transfer = await attempt();
    const isSpent = retries >= numberOf(options, "retry") || millisecondsSinceStart() >= deadline || signal?.aborted;
    if (isSpent || !isWorthRetrying(transfer, options)) return transfer;
    await pause(1000 * (numberOf(options, "retry-delay") || Math.min(2 ** retries, 600)), signal);
  }
}

/** @param {Head | undefined} head @param {string} name */
const headerOf = (head, name) => head?.headers.find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1] ?? "";

/** @param {Head} head */
const headText = ({ status, status_text: reason, headers }) =>
  [`HTTP/1.1 ${status} ${reason}`, ...headers.map((header) => header.join(": ")), "", ""].join("\r\n");

/**
 * @param {string} format @param {Transfer} transfer @param {{url: string, method: string}} request
 * @param {number} seconds
 */
function writeOut(format, { head, body, exitCode, complaint }, { url, method }, seconds) {
  const [status, location] = [String(head?.status ?? 0).padStart(3, "0"), headerOf(head, "location")];
  /** @type {Record<string, string | number>} */
  const variables = {
    content_type: headerOf(head, "content-type"),
    errormsg: complaint ?? "",
    exitcode: exitCode,
    http_code: status,
    method,
    redirect_url: status.startsWith("3") && location ? new URL(location, head?.url).href : "",
    response_code: status,
    size_download: body.length,
    time_total: seconds.toFixed(6),
    url,
    url_effective: head?.url ?? url,
  };
  return format.replace(/%(header)?\{([^}]*)\}|%%|\\[nrt]/g, (whole, isHeader, name) => {
    if (name === undefined) return whole === "%%" ? "%" : JSON.parse(`"${whole}"`);
    if (isHeader) return headerOf(head, name);
    if (!Object.hasOwn(variables, name)) throw new Lack(`the variable \`${name}\` of curl --write-out`);
    return variables[name];
  });
}

/** @type {Shell.Program} */
export async function curl(args, context) {
  const parsed = parseCurlOptions(args);
  return transferAll(parsed, context).catch((error) => {
    const isSilent = parsed.last.has("silent") && !parsed.last.has("show-error");
    if (!(error instanceof UsageError) || !isSilent || error.exitCode === USAGE_ERROR) throw error;
    return { stdout: "", stderr: "", exitCode: error.exitCode };
  });
}

/** @param {import("./curl-request.js").Parsed} parsed @param {Shell.Context} context */
async function transferAll(parsed, context) {
  const { last: options } = parsed;
  const addresses = [...parsed.operands, ...parsed.options.filter(([name]) => name === "url").map(([, url]) => url)];
  if (addresses.length === 0) throw new UsageError("no URL specified", USAGE_ERROR);
  if (options.get("write-out")?.startsWith("@")) throw new Lack("curl --write-out with a file");
  if (options.has("insecure")) warnOnce(`curl -k has no effect, as certificates are always verified; ${CA_ADVICE}`);
  if (options.has("cacert")) warnOnce(`curl --cacert is not used; ${CA_ADVICE}`);
  const outputs = parsed.options.filter(([name]) => name === "output" || name === "remote-name");

  /** @type {Shell.Result} */
  const result = { stdout: "", stderr: "", exitCode: 0, stdoutKind: "bytes" };
  /** @param {string} file @param {string} binary */
  const save = async (file, binary) => {
    if (file === "-" || file === "/dev/stdout") return void (result.stdout += binary);
    const target = path.resolve(context.cwd, file);
    if (options.has("create-dirs")) await context.fs.mkdir(path.dirname(target), { recursive: true });
    await context.fs.writeFile(target, bytesOf(binary)).catch((error) => {
      throw new UsageError(`(23) Failure writing output to ${file}: ${error.message}`, 23);
    });
  };
  for (const [at, address] of addresses.entries()) {
    const [request, started] = [await requestOf(parsed, address, context), millisecondsSinceStart()];
    const transfer = await withRetries(() => send(request, options, context.signal), options, context.signal);
    const { head, body, exitCode, complaint } = transfer;
    const heading = head ? encoded(headText(head)) : "";
    if (options.has("verbose"))
      result.stderr += `> ${request.method} ${request.url}\n${heading.replace(/^(?=.)/gm, "< ")}`;
    if (head && options.has("dump-header")) await save(`${options.get("dump-header")}`, heading);
    const [option, file = "-"] = outputs[at] ?? [];
    const shown = (options.has("include") || options.has("head") ? heading : "") + body;
    if (exitCode === 0 || shown)
      await save(option === "remote-name" ? path.basename(request.url.split("?")[0]) : file, shown);
    if (complaint && (!options.has("silent") || options.has("show-error")))
      result.stderr += `curl: (${exitCode}) ${complaint}\n`;
    result.stdout += encoded(
      writeOut(options.get("write-out") ?? "", transfer, request, (millisecondsSinceStart() - started) / 1000),
    );
    result.exitCode = exitCode;
  }
  return result;
}
