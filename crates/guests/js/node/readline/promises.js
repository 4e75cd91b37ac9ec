// It differs from `node:readline` only in asking questions, which needs a terminal.

export { default } from "../readline.js";
