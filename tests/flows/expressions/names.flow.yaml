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
          keys: { type: javascript, expr: Object.keys(results) }
          has: { type: javascript, expr: "'a' in results" }
          callback: { type: javascript, expr: "[1, 2].map((x) => x + results.a.n)" }
          computed: { type: javascript, expr: "results['ab'[0]].n" }
          unknown: { type: javascript, expr: results.nope === null }
          previous: { type: javascript, expr: previous_result.n }
          result: { type: javascript, expr: typeof result }
          params: { type: javascript, expr: params }
          error: { type: javascript, expr: error.name }
          variable: { type: javascript, expr: "variable('f/x/word') + '!'" }
          resource: { type: javascript, expr: resource('f/x/db').item }
          awaited: { type: javascript, expr: await variable('f/x/word') }
