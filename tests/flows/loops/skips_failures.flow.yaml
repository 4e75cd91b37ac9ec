value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.items }
        skip_failures: true
        modules:
          - id: b
            value:
              type: script
              path: f/lib/picky
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
