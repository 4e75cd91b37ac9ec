value:
  failure_module:
    id: failure
    value:
      type: script
      path: f/lib/echo
      input_transforms: { x: { type: javascript, expr: "`handled ${error.message}`" } }
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, -1, 3] }
        modules:
          - id: o
            value:
              type: branchone
              branches: []
              default:
                - id: b
                  value:
                    type: script
                    path: f/lib/picky
                    input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
