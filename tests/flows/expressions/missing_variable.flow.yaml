value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: {} } } } }
    - id: b
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: variable('f/x/nope') } }
