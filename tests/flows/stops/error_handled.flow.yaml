value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: error } } }
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
      stop_after_if: { expr: result > 0, error_message: "" }
