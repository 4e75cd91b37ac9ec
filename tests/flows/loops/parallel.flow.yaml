value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.items }
        parallel: true
        parallelism: { type: javascript, expr: "1 + 1" }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/picky
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
