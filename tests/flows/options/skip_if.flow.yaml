value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
    - id: b
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: flow_input.x.y } } }
      skip_if: { expr: result == 1 }
      stop_after_if: { expr: "true" }
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.b + 1 } } }
