value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.items }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
    - id: sum
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "results.l.reduce((a, b) => a + b, 0)" } }
