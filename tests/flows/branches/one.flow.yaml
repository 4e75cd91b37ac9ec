value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: before } } } }
    - id: o
      value:
        type: branchone
        branches:
          - expr: flow_input.x == 1
            modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: first } } }
          - { expr: flow_input.x == 3, modules: [] }
          - expr: flow_input.x
            modules:
              - id: c
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: truthy } } }
        default:
          - id: d
            value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: default } } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.o, results.b ?? null]" } }
