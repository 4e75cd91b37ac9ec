value:
  modules:
    - id: all
      value:
        type: branchall
        parallel: false
        branches:
          - modules:
              - id: a
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
          - modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } }
                stop_after_if: { expr: "true" }
          - { modules: [{ id: c, value: { type: script, path: f/lib/boom } }] }
    - { id: z, value: { type: script, path: f/lib/boom } }
