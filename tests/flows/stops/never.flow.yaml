value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 2, 3] }
        parallel: true
        modules:
          - id: a
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
      stop_after_if: { expr: "true" }
    - id: all
      value:
        type: branchall
        parallel: false
        branches:
          - modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
          - modules:
              - id: c
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } }
      stop_after_if: { expr: "true" }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.l, results.all]" } }
