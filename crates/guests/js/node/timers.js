import { guarded } from "../support/missing.js";
import { timers } from "../web/timers.js";
import promises from "./timers/promises.js";

export default guarded("node:timers", { ...timers, promises });
