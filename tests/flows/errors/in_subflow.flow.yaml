value:
  failure_module:
    id: failure
    value:
      type: script
      path: f/lib/echo
      input_transforms: { x: { type: javascript, expr: "[previous_result.by, 'outer']" } }
  modules:
    - id: s
      value:
        type: flow
        path: f/lib/handles
        input_transforms: { recover: { type: javascript, expr: flow_input.recover } }
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: results.s.by } } }
