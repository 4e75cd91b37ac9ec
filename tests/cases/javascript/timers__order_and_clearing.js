import { setTimeout as sleep } from "node:timers/promises";

export async function main() {
  const seen = [];
  const started = performance.now();
  setTimeout((first, second) => seen.push(first + second), "20", "la", "te");
  setTimeout(() => seen.push("early"));
  queueMicrotask(() => seen.push("microtask"));
  clearTimeout(setTimeout(() => seen.push("cleared")));
  clearTimeout(Number(setTimeout(() => seen.push("cleared by number"))));
  clearImmediate(setImmediate(() => seen.push("cleared immediate")));
  seen.push(await sleep(30, "slept"));
  await new Promise((resolve) => {
    const interval = setInterval(() => seen.push("tick") === 7 && resolve(clearInterval(interval)), 1);
  });
  return {
    seen,
    referenced: setTimeout(() => {}, 1)
      .unref()
      .hasRef(),
    aborted: await sleep(5000, null, { signal: AbortSignal.timeout(1) }).catch((error) => error.name),
    waited: performance.now() - started >= 25,
    origin: Math.abs(performance.timeOrigin + performance.now() - Date.now()) < 1000,
  };
}
