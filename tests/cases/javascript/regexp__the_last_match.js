const parts = () => [RegExp.$1, RegExp.$2, RegExp.lastMatch, RegExp.lastParen, RegExp.leftContext, RegExp["$'"]];
const after = (search) => (search(), parts().join("|"));

export function main() {
  return {
    test: after(() => /INV-(\d+)/.test("see INV-2041.")),
    failed: after(() => /(x)/.test("none")),
    runtime: after(() => (/(a)(b)?/.exec("–a–"), new Headers({ a: " b " }).get("a"))),
    named: after(() => /(?<year>\d{4})-(\d\d)/d.exec("on 2025-03")),
    global: after(() => "a1 b2 c3!".match(/(\w)(\d)/g)),
    removed: after(() => "a1 b2 c".replace(/(?<digit>\d)/g, "")),
    callback: "a1 b2".replace(/\w(\d)/, () => RegExp.$1),
    later: after(() => Object.assign(/(\d)/g, { lastIndex: 2 }).test("1 2 3")),
    input: RegExp.input,
  };
}
