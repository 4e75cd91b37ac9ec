value:
  modules:
    - id: a
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: static, value: { nil: null, list: [1], num: 1 } } }
    - id: b
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.a.nil.x } } }
    - id: c
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "results.a.list[3]" } }
    - id: d
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.a.num.x } } }
