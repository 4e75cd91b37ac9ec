value:
  modules:
    - id: ask
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
      suspend: { required_events: 0 }
