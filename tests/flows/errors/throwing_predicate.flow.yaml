value:
  failure_module:
    id: failure
    value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: seen } } }
  modules:
    - { id: a, value: { type: branchone, branches: [{ expr: flow_input.x.y, modules: [] }], default: [] } }
