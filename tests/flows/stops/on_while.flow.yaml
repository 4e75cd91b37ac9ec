value:
  modules:
    - id: w
      value:
        type: whileloopflow
        modules:
          - id: a
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
      stop_after_if: { expr: result == 1, skip_if_stopped: true }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "['after', previous_result]" } }
