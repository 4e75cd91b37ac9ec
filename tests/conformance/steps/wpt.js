// Runs one file of the Web Platform Tests, as testharness.js does in a JavaScript shell.

import { readFileSync } from "node:fs";

// oxlint-disable-next-line no-eval
const evalScript = eval;

/** A test that waits this long with no other finishing has timed out. */
const STALL_MILLISECONDS = 10_000;

/** Provides what WPT's server gives to an `.any.js` file. Its `fetch` reads from the checkout. */
function installHost(root, path) {
  const { href, pathname, search } = new URL(path, "https://wpt.test/");
  Object.assign(globalThis, {
    location: { href, pathname, search },
    GLOBAL: { isWindow: () => false, isWorker: () => false, isShadowRealm: () => false },
    fetch: async (url) => new Response(readFileSync(root + new URL(url, href).pathname)),
  });
}

export function main(root, path, source) {
  installHost(root, path);
  evalScript(readFileSync(`${root}/resources/testharness.js`, "utf8"));
  // idlharness.js checks the interfaces of whichever global scope it finds.
  if (path.includes("idlharness")) globalThis.Window = Object;

  const { promise, resolve } = Promise.withResolvers();
  const errors = [];
  let hasProgressed = false;
  const watchdog = setInterval(() => {
    if (!hasProgressed) globalThis.timeout();
    hasProgressed = false;
  }, STALL_MILLISECONDS);
  globalThis.add_result_callback(() => (hasProgressed = true));
  globalThis.add_completion_callback((tests, harness) => {
    clearInterval(watchdog);
    if (harness.status === harness.ERROR) errors.push(harness.message);
    const text = (value) => String(value).slice(0, 300).toWellFormed();
    const failures = tests.filter((test) => test.status !== test.PASS);
    resolve({
      passed: tests.length - failures.length,
      failures: [
        ...failures.map((test) => text(`${test.name}: ${test.message ?? test.format_status()}`)),
        ...errors.map((error) => text(`outside the tests: ${error}`)),
      ],
    });
  });

  try {
    evalScript(source);
  } catch (error) {
    errors.push(error);
    globalThis.timeout();
  }
  return promise;
}
