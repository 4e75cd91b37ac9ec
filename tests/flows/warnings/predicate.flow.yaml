value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: {} } } } }
    - id: o
      value:
        type: branchone
        branches:
          - expr: results.a.ok
            modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
        default:
          - { id: c, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } } }
