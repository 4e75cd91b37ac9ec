// Preparing has no logs, and its clock stands still.
const DOUBLE = 2 * { valueOf: () => (console.log("converted"), 21) };

export const main = () => DOUBLE;
