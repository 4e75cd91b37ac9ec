import { inspect } from "node:util";

export function main() {
  console.warn("warned");
  console.assert(false, "%d left", 1);
  const shown = inspect(Object.assign(new TypeError("outer", { cause: new Error("inner") }), { code: 7 }));
  const hasFrame = /^TypeError: outer\n {4}at main \(.*console__errors_show_own_frames\.js:6/.test(shown);
  return [hasFrame, shown.includes("stepbox:"), shown.includes("code: 7"), shown.includes("[cause]: Error: inner")];
}
