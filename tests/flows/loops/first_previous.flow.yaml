value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 9 } } } }
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [5] }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: previous_result.iter.value } }
          - { id: c, value: { type: identity } }
