value:
  modules:
    - id: inner
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
      stop_after_if: { expr: "true" }
    - { id: never, value: { type: script, path: f/lib/boom } }
