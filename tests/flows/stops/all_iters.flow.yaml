value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.items }
        modules:
          - id: a
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
      stop_after_all_iters_if: { expr: result.length == 3 }
    - id: all
      value:
        type: branchall
        branches:
          - modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 0 } } }
      stop_after_all_iters_if: { expr: "result[0] == 0", skip_if_stopped: true }
    - { id: z, value: { type: script, path: f/lib/boom } }
