value:
  modules:
    - id: o
      value:
        type: branchone
        branches:
          - expr: "false"
            modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
        default: []
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.b } } }
