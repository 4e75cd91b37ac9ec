value:
  modules:
    - id: w
      value:
        type: whileloopflow
        max_iterations: 3
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
