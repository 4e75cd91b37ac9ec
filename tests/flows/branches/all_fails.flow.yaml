value:
  modules:
    - id: all
      value:
        type: branchall
        branches:
          - { modules: [{ id: b, value: { type: script, path: f/lib/boom } }] }
          - modules:
              - id: c
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } }
