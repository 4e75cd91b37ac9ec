// Installs everything that a step finds on `globalThis`.

import { log } from "./core/door.js";
import { inspect } from "./core/inspect.js";
import { cancel, startTimer } from "./core/loop.js";

Object.assign(globalThis, {
  console: { log: (...values) => log(`${values.map(inspect).join(" ")}\n`) },
  setTimeout: (callback, milliseconds = 0) => startTimer(milliseconds, callback),
  clearTimeout: cancel,
});
