value:
  modules:
    - id: i
      value:
        type: forloopflow
        iterator: { type: static, value: [a] }
        modules:
          - id: j
            value:
              type: forloopflow
              iterator: { type: static, value: [b] }
              modules:
                - id: k
                  value:
                    type: forloopflow
                    iterator: { type: static, value: [c, d] }
                    squash: true
                    modules:
                      - id: b
                        value:
                          type: script
                          path: f/lib/echo
                          input_transforms: { x: { type: javascript, expr: flow_input } }
