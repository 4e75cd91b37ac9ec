value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 2] }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.nope } }
