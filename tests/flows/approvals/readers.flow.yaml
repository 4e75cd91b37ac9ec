value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
      suspend: { required_events: 1 }
    - id: l
      value:
        type: forloopflow
        iterator: { type: javascript, expr: resume }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
    - id: c
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
      suspend: { required_events: 1 }
    - id: o
      value:
        type: branchone
        branches:
          - expr: resume.go
            modules:
              - id: d
                value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } }
        default: []
    - id: e
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
      suspend: { required_events: 1 }
    - { id: f, value: { type: script, path: f/lib/boom }, skip_if: { expr: resume.skip } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.l, results.o]" } }
