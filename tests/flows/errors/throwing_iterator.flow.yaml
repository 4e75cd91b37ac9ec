value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: seen } } }
  modules:
    - id: a
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.x.y }
        modules:
          - { id: b, value: { type: identity } }
