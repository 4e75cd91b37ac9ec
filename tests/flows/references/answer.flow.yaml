value:
  modules:
    - id: ask
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
      suspend: { required_events: 1 }
    - { id: z, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: resume } } } }
