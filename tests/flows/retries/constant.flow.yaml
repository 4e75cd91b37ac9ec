value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 0 } } }
      retry: { constant: { attempts: 2, seconds: 1 } }
    - id: b
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 0 } } }
      retry: { constant: { attempts: 2 } }
