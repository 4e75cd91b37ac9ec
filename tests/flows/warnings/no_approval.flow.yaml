value:
  modules:
    - { id: z, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: resume } } } }
