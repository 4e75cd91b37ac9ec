value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: { nil: null } } } }
    - id: b
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: "results.a?.x" } } }
    - id: c
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.a.nil } } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms:
          x: { type: javascript, expr: "[results.a.x ?? 1, results.nope?.x, typeof results.a.x, results.a.x == null]" }
