import { guarded } from "../support/missing.js";
import { performance } from "../web/performance.js";

export default guarded("node:perf_hooks", { performance });
