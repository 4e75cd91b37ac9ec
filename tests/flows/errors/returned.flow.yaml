value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: handled } } }
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: { error: mine } } } }
