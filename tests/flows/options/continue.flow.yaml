value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: handled } } }
  modules:
    - id: a
      value: { type: script, path: f/lib/boom }
      continue_on_error: true
      retry: { constant: { attempts: 1 } }
    - id: b
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.a.error.message, error.name]" } }
    - { id: c, value: { type: script, path: f/lib/boom }, continue_on_error: true }
