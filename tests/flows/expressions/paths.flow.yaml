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
          indexed: { type: javascript, expr: "results.a.list[1].k" }
          quoted: { type: javascript, expr: "results['a']['n']" }
          length: { type: javascript, expr: results.a.list.length }
          text_length: { type: javascript, expr: results.a.s.length }
          letter: { type: javascript, expr: "results.a.s[1]" }
          broken: { type: javascript, expr: results.a.gone.b.c }
          through_null: { type: javascript, expr: results.a.nil.b }
          through_number: { type: javascript, expr: results.a.n.b.c }
          past_end: { type: javascript, expr: "results.a.list[5].k" }
          unknown: { type: javascript, expr: results.nope.x }
