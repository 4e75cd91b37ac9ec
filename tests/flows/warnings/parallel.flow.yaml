value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1] }
        parallel: true
        modules:
          - { id: b, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.b } } }
