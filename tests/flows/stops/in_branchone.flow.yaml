value:
  modules:
    - id: o
      value:
        type: branchone
        branches:
          - expr: "true"
            modules:
              - id: p
                value:
                  type: branchone
                  branches: []
                  default:
                    - id: a
                      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
                      stop_after_if: { expr: "true", skip_if_stopped: true }
                    - { id: b, value: { type: script, path: f/lib/boom } }
        default: []
    - { id: z, value: { type: script, path: f/lib/boom } }
