// Calls the `main` of a case on Node.

import { pathToFileURL } from "node:url";

const [file, json] = process.argv.slice(2);
const args = JSON.parse(json);
process.stderr.write = process.stdout.write.bind(process.stdout);

let outcome;
try {
  const { main } = await import(pathToFileURL(file));
  const names = /\(([^)]*)\)/.exec(main)[1].split(",").map((parameter) => parameter.split("=")[0].trim());
  outcome = { result: (await main(...names.map((name) => args[name]))) ?? null };
} catch (error) {
  outcome = { error: error?.name ?? "Error" };
}
process.stdout.write(`\0${JSON.stringify(outcome)}`, () => process.exit());
