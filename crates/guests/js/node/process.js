import { guarded } from "../support/missing.js";
import { process } from "../support/process.js";

export default guarded("node:process", process);
