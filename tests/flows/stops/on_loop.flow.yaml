value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 2, 3] }
        modules:
          - id: a
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
      stop_after_if: { expr: "result == 2 && all_iters.length == 2", error_message: dropped }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "['after', previous_result]" } }
