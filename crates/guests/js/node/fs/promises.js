// File operations are immediate, so these are the synchronous calls with their outcome in a promise.

import { calls, constants } from "../../support/files.js";
import { guarded } from "../../support/missing.js";

const promised = Object.entries(calls).map(([name, perform]) => [
  name,
  async (/** @type {unknown[]} */ ...values) => Reflect.apply(perform, undefined, values),
]);

export default guarded("node:fs/promises", { ...Object.fromEntries(promised), constants });
