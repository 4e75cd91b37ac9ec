value:
  modules:
    - { id: price, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.prise } } }
