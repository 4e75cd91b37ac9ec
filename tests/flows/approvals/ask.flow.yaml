value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: error.name } } }
  modules:
    - id: ask
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: asked } } }
      suspend: { required_events: 1 }
      continue_on_error: true
      retry: { constant: { attempts: 1 } }
    - id: b
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[previous_result, resume, resumes, approvers.length]" } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.b, resume ?? null]" } }
