value:
  modules:
    - id: a
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: static, value: { n: 1, s: héllo, nil: null, list: [{ k: 1 }, { k: 2 }] } } }
    - id: b
      value:
        type: rawscript
        language: python3
        content: "def main(**given): return given"
        input_transforms:
          object: { type: javascript, expr: "{a: 1}" }
          semicolon: { type: javascript, expr: "results.a.n + 1;" }
          awaited: { type: javascript, expr: await Promise.resolve(3) }
          body: { type: javascript, expr: "const x = 2; return x * 2" }
          no_return: { type: javascript, expr: "const x = 2; x" }
          quoted: { type: javascript, expr: "'a;b'" }
          comment: { type: javascript, expr: "1 // one" }
          keyword_prefix: { type: javascript, expr: "[1].map((iffy) => iffy)" }
          branching: { type: javascript, expr: "if (results.a.n) { return 5 } return 6" }
