value:
  modules:
    - id: a
      value: { type: script, path: f/lib/boom }
      mock: { enabled: true, return_value: 1 }
      skip_if: { expr: "true" }
    - id: b
      value:
        type: forloopflow
        iterator: { type: static, value: [1] }
        modules:
          - { id: never, value: { type: script, path: f/lib/boom } }
      mock: { enabled: true }
    - id: c
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 3 } } }
      mock: { enabled: false, return_value: 0 }
    - { id: d, value: { type: script, path: f/lib/boom }, mock: { enabled: true, return_value: 4, preview_only: true } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.a, results.b, results.c, results.d]" } }
