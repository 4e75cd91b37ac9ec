value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 2, 3] }
        modules:
          - id: o
            value:
              type: branchone
              branches: []
              default:
                - id: a
                  value:
                    type: script
                    path: f/lib/echo
                    input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
                  stop_after_if: { expr: result == 2, skip_if_stopped: true }
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: results.a * 10 } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "['after', previous_result]" } }
