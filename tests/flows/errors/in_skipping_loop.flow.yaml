value:
  failure_module:
    id: failure
    value:
      type: script
      path: f/lib/echo
      input_transforms: { x: { type: javascript, expr: flow_input.iter.value * 10 } }
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [-1, 2, -3] }
        skip_failures: true
        modules:
          - id: b
            value:
              type: script
              path: f/lib/picky
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
