value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 1, 2, 1] }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
            cache_ttl: 100
            sleep: { type: static, value: 40 }
