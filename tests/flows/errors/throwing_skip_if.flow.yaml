value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: seen } } }
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
      skip_if: { expr: flow_input.x.y }
