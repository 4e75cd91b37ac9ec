// sleep. just-bash's own stops after an hour.

import { cancel, startTimer } from "../../core/loop.js";
import { printed } from "../text.js";
import { UsageError } from "./options.js";

/** @type {Record<string, number>} */
const UNIT_SECONDS = { "": 1, s: 1, m: 60, h: 3600, d: 86400 };
/** Longer than any run. */
export const MAX_MILLISECONDS = 2 ** 40;

/** @param {number} milliseconds @param {Shell.Signal} [signal] That of `timeout`. @returns {Promise<void>} */
export const pause = (milliseconds, signal) =>
  new Promise((resolve) => {
    const timer = startTimer(milliseconds, resolve);
    signal?.addEventListener("abort", () => (cancel(timer), resolve()));
  });

/** @param {string} interval */
function secondsOf(interval) {
  const [, number, unit] = /^(\d+\.?\d*|\.\d+)([smhd]?)$/.exec(interval) ?? [];
  if (number !== undefined) return Number(number) * UNIT_SECONDS[unit];
  if (/^inf(inity)?$/i.test(interval)) return Infinity;
  throw new UsageError(`invalid time interval '${interval}'`);
}

/** @param {string[]} intervals */
export const millisecondsOf = (intervals) =>
  Math.min(1000 * intervals.map(secondsOf).reduce((sum, seconds) => sum + seconds), MAX_MILLISECONDS);

/** @type {Shell.Program} */
export async function sleep(args, { signal }) {
  if (args.length === 0) throw new UsageError("missing operand");
  await pause(millisecondsOf(args), signal);
  return printed("");
}
