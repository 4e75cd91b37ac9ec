value:
  modules:
    - { id: none, value: { type: branchall, branches: [] } }
    - id: all
      value:
        type: branchall
        branches:
          - expr: "false"
            modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
          - { modules: [] }
          - modules:
              - id: c
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.none, results.all, results.b, results.c]" } }
