value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
      stop_after_if: { expr: "true", skip_if_stopped: true, error_message: unused }
    - { id: z, value: { type: script, path: f/lib/boom } }
