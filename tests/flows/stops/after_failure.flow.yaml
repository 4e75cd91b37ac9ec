value:
  modules:
    - { id: a, value: { type: script, path: f/lib/boom }, continue_on_error: true, stop_after_if: { expr: "true" } }
    - { id: z, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
