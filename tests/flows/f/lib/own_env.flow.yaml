value:
  flow_env: { X: own }
  modules:
    - id: inner
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: flow_env.X } } }
