value:
  modules:
    - id: a
      value: { type: flow, path: f/lib/empty, input_transforms: { given: { type: javascript, expr: flow_input.x } } }
