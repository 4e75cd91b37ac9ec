value:
  failure_module: null
  concurrent_limit: 1
  notes: []
  modules:
    - value: { type: script, path: f/lib/echo, input_transform: { x: { type: static, value: 1 } } }
      retry: null
      sleep: null
      priority: 3
      novel: 1
