import { scryptSync } from "node:crypto";

// One query, for which the step's own code does next to nothing.
export const main = () => scryptSync("password", "salt", 8).length;
