value:
  modules:
    - id: o
      value:
        type: branchone
        branches: []
        default:
          - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
      stop_after_if: { expr: result == 1 }
    - { id: z, value: { type: script, path: f/lib/boom } }
