value:
  early_return: b
  modules:
    - id: a
      value: { type: script, path: f/lib/picky, input_transforms: { x: { type: javascript, expr: flow_input.x } } }
    - { id: b, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } } }
    - { id: c, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 3 } } } }
