value:
  modules:
    - id: a
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: static, value: { total: 1, units: 2 } } }
    - id: b
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.a.totl } } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "true && results.a.totl" } }
