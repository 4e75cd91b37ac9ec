// The shell's programs: just-bash's, some of our own, and what is checked around each.

import { endStep, Lack, refuse } from "../ending.js";
import { input, writtenToStreams } from "../files.js";
import { asText, bytesOf, decoded, failed } from "../text.js";
import { jq } from "../jq/program.js";
import { curl } from "./curl.js";
import { date } from "./date.js";
import { FILTERS } from "./filters.js";
import { bash, env, printenv, timeout, xargs } from "./launchers.js";
import { UsageError } from "./options.js";
import { sleep } from "./sleep.js";

/** They need a DOM or links, would run without end, or ignore their options. */
const REMOVED = ["html-to-markdown", "ln", "yes", "od"];
/** What these write to their standard error is not their own. */
const RELAYS = new Set(["bash", "curl", "env", "jq", "sh", "time", "timeout", "xargs"]);

/** @type {Record<string, Shell.Wrapper>} */
const OURS = { ...FILTERS, bash, curl, date, env, jq, printenv, sh: bash, sleep, timeout, xargs };

/** How just-bash's programs say that they lack something, where the real ones would have worked. */
const COMPLAINTS = [
  "(invalid|unrecognized|unknown) option",
  "unknown (function|predicate|command)",
  "not (supported|implemented)|unsupported",
  "limit exceeded|exceeded.*limit|too many iterations",
  "invalid regular expression|invalid number of|argument: '-",
  "awk: (unexpected|expected)",
];
const LACK = new RegExp(`^.*(${COMPLAINTS.join("|")}).*$`, "im");

/** @param {string} name @param {Shell.Program} program @returns {Shell.Program} */
const checked = (name, program) => async (args, context) => {
  const outerInput = input.read;
  input.read = () => bytesOf(context.stdin);
  try {
    const result = await program(args, context);
    const lack = result.exitCode === 0 || RELAYS.has(name) ? undefined : LACK.exec(result.stderr)?.[0];
    return lack === undefined ? withStreams(result) : await refuse(`this use of \`${name}\` (${lack.trim()})`);
  } catch (/** @type {any} */ error) {
    if (error instanceof UsageError) return failed(`${name}: ${error.message}`, error.exitCode);
    if (error instanceof Lack) return refuse(error.message);
    // just-bash would report a fault of its own, or a full stack, as the program's exit status.
    if ([RangeError, TypeError, ReferenceError].some((type) => error instanceof type)) return endStep(error);
    throw error;
  } finally {
    input.read = outerInput;
  }
};

/** For `tee /dev/stderr` and the like. @param {Shell.Result} result @returns {Shell.Result} */
function withStreams(result) {
  if (writtenToStreams.size === 0) return result;
  const [stdout, stderr] = ["/dev/stdout", "/dev/stderr"].map((file) => decoded(writtenToStreams.get(file) ?? ""));
  writtenToStreams.clear();
  return { stdout: asText(result.stdout) + stdout, stderr: result.stderr + stderr, exitCode: result.exitCode };
}

/** @param {Map<string, {name: string, execute: Shell.Program}>} commands just-bash's table. */
export function installPrograms(commands) {
  for (const name of REMOVED) commands.delete(name);
  for (const name of new Set([...commands.keys(), ...Object.keys(OURS)])) {
    const original = /** @type {Shell.Program} */ (commands.get(name)?.execute);
    const ours = Object.hasOwn(OURS, name) ? OURS[name] : undefined;
    commands.set(name, {
      name,
      execute: checked(name, ours ? (args, context) => ours(args, context, original) : original),
    });
  }
}
