value:
  modules:
    - id: w
      value:
        type: whileloopflow
        skip_failures: true
        modules:
          - id: b
            value:
              type: script
              path: f/lib/picky
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value - 1 } }
            stop_after_if: { expr: result == 1 }
