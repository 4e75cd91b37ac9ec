value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 0 } } }
    retry: { constant: { attempts: 1 } }
  modules:
    - { id: a, value: { type: script, path: f/lib/boom } }
