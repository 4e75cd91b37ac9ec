value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 7 } } } }
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 2] }
        parallel: true
        parallelism: 1
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: "(results.b ?? results.a) + 1" } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.l, results.b ?? 'private']" } }
