value:
  modules:
    - id: all
      value:
        type: branchall
        parallel: false
        branches:
          - { skip_failure: true, modules: [{ id: a, value: { type: script, path: f/lib/boom } }] }
          - modules:
              - id: b
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
          - { modules: [{ id: c, value: { type: script, path: f/lib/boom } }] }
          - modules:
              - id: d
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } }
