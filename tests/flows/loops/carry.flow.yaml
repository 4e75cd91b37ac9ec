value:
  modules:
    - id: w
      value:
        type: whileloopflow
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: "(results.b ?? flow_input.start) * 2" } }
            stop_after_if: { expr: result > 20 }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.w, results.b]" } }
