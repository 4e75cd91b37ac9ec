value:
  modules:
    - id: i
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 2] }
        modules:
          - id: j
            value:
              type: forloopflow
              iterator: { type: static, value: [1, 2, 3] }
              modules:
                - id: a
                  value:
                    type: script
                    path: f/lib/echo
                    input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
                  stop_after_if: { expr: "true" }
