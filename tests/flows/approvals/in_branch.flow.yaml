value:
  modules:
    - id: o
      value:
        type: branchone
        branches:
          - expr: "true"
            modules:
              - id: ask
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
                suspend: { required_events: 1 }
        default: []
    - { id: z, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
