// Runs one test262 script. Indirect `eval` is the nearest that a step has to a global script.

// oxlint-disable-next-line no-eval
const evalScript = eval;

/** Provides what test262 asks of a host. The promise gives the first line that the test prints. */
export function installHost() {
  const { promise, resolve } = Promise.withResolvers();
  const detachArrayBuffer = (buffer) => void (buffer.detached || buffer.transfer());
  const hooks = { print: resolve, $262: { global: globalThis, evalScript, detachArrayBuffer } };
  for (const [name, value] of Object.entries(hooks)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
  return promise;
}

export function main(harness, source, isAsync) {
  const printed = installHost();
  evalScript(harness);
  evalScript(source);
  return isAsync ? printed : null;
}
