value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
    - { id: s, value: { type: flow, path: f/lib/peek } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.s, results.inner ?? 'private']" } }
