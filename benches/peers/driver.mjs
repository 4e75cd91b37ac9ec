// Times one peer that is driven from Node, and prints its median as JSON.
//
// usage: driver.mjs PEER WORKLOAD SECONDS, with PEERS_DIR set. `benches/compare` calls it.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";

const [peer, workload, seconds] = process.argv.slice(2);
const requirePeer = createRequire(resolve(process.env.PEERS_DIR, "npm/package.json"));
const read = (ending) => readFileSync(new URL(`../workloads/${workload}${ending}`, import.meta.url), "utf8");
const args = read(".args.json");

/** Warms up, then times `run`, checking every result. It gives JSON text, or a promise of it. */
async function measure(run) {
  const expected = JSON.parse(read(".expected.json"));

  async function sample(duration) {
    const times = [];
    const end = performance.now() + duration * 1e3;
    do {
      const before = performance.now();
      let text = run();
      if (text instanceof Promise) text = await text;
      times.push(performance.now() - before);
      if (!isDeepStrictEqual(JSON.parse(text), expected)) throw new Error(`wrong result: ${text.slice(0, 200)}`);
    } while (performance.now() < end);
    return Float64Array.from(times).sort();
  }

  // However short the measurement, V8 needs this long to optimise a peer's Wasm.
  await sample(1);
  const times = await sample(Number(seconds));
  console.log(JSON.stringify({ runs: times.length, p50_us: times[times.length >> 1] * 1e3 }));
}

const quickjsSource = `${read(".js")}
export const __result = JSON.stringify(main(...Object.values(JSON.parse(globalThis.__args))));`;

/** One run in a new runtime and context, with a memory limit and a deadline. */
function runInQuickjs(quickjs) {
  const deadline = Date.now() + 30_000;
  const runtime = quickjs.newRuntime();
  runtime.setMemoryLimit(128 << 20);
  runtime.setInterruptHandler(() => Date.now() > deadline);
  const context = runtime.newContext();
  context.newString(args).consume((handle) => context.setProp(context.global, "__args", handle));
  const text = context
    .unwrapResult(context.evalCode(quickjsSource, "step.js", { type: "module" }))
    .consume((exported) => context.getProp(exported, "__result").consume((handle) => context.getString(handle)));
  context.dispose();
  runtime.dispose();
  return text;
}

const pyodideSource = `${read(".py")}\nimport json\njson.dumps(main(**json.loads(args)), separators=(",", ":"))`;
const loadPyodide = (options) => requirePeer("pyodide").loadPyodide(options);

function runInPyodide(pyodide) {
  const globals = pyodide.toPy({ args });
  const text = pyodide.runPython(pyodideSource, { globals });
  globals.destroy();
  return text;
}

/** Each sets its peer up, and returns the function that makes one run. */
const peers = {
  async "native-node"() {
    const { main } = await import(`data:text/javascript,${encodeURIComponent(read(".js"))}`);
    return () => JSON.stringify(main(...Object.values(JSON.parse(args))));
  },
  async "quickjs-runtime"() {
    const quickjs = await requirePeer("quickjs-emscripten").getQuickJS();
    return () => runInQuickjs(quickjs);
  },
  "quickjs-instance"() {
    const { newQuickJSWASMModule, newVariant, RELEASE_SYNC } = requirePeer("quickjs-emscripten");
    const wasm = readFileSync(requirePeer.resolve("@jitl/quickjs-wasmfile-release-sync/wasm"));
    const variant = newVariant(RELEASE_SYNC, { wasmModule: new WebAssembly.Module(wasm) });
    return async () => runInQuickjs(await newQuickJSWASMModule(variant));
  },
  async "pyodide-shared"() {
    const pyodide = await loadPyodide();
    return () => runInPyodide(pyodide);
  },
  async "pyodide-snapshot"() {
    const origin = await loadPyodide({ _makeSnapshot: true });
    origin.runPython("import json, re");
    const snapshot = origin.makeMemorySnapshot();
    return async () => runInPyodide(await loadPyodide({ _loadSnapshot: snapshot }));
  },
  "pyodide-fresh"() {
    return async () => runInPyodide(await loadPyodide());
  },
};

await measure(await peers[peer]());
