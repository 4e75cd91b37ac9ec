value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 0 } } }
      retry:
        constant: { attempts: 5 }
        retry_if: { expr: "result.error.message == 'boom' && previous_result.error.message == error.message" }
