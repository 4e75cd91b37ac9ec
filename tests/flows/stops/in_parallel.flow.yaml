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
            stop_after_if: { expr: result == 2 }
          - { id: b, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 0 } } } }
    - id: all
      value:
        type: branchall
        branches:
          - modules:
              - id: c
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
                stop_after_if: { expr: "true" }
              - { id: d, value: { type: script, path: f/lib/boom } }
          - modules:
              - id: e
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.l, results.all]" } }
