value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: { recover: true } } } }
  modules:
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.nope } } }
      continue_on_error: true
