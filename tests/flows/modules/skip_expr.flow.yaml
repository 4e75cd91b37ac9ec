value:
  skip_expr: 'flow_input.skip && flow_env.ON && WM_SCHEDULED_FOR.startsWith("2025")'
  flow_env: { ON: true }
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
