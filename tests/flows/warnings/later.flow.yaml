value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.z } } }
    - { id: z, value: { type: identity } }
