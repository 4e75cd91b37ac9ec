value:
  failure_module:
    id: failure
    value:
      type: script
      path: f/lib/echo
      input_transforms: { x: { type: javascript, expr: "({ recover: flow_input.recover, by: 'inner' })" } }
  modules:
    - { id: inner, value: { type: script, path: f/lib/boom } }
