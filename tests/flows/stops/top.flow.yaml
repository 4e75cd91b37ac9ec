value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: flow_input.x } } }
      stop_after_if: { expr: result < 0 }
    - { id: b, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: b ran } } } }
