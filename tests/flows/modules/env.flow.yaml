value:
  flow_env: { X: outer, V: "$var:f/x/word", R: "$res:f/x/db" }
  modules:
    - id: all
      value:
        type: branchall
        branches:
          - modules:
              - id: l
                value:
                  type: forloopflow
                  iterator: { type: static, value: [0] }
                  modules:
                    - id: a
                      value:
                        type: script
                        path: f/lib/echo
                        input_transforms: { x: { type: javascript, expr: flow_env.X } }
          - { modules: [{ id: b, value: { type: flow, path: f/lib/env } }] }
          - { modules: [{ id: c, value: { type: flow, path: f/lib/own_env } }] }
          - modules:
              - id: d
                value:
                  type: script
                  path: f/lib/echo
                  input_transforms: { x: { type: javascript, expr: "[flow_env.V, flow_env.R.item]" } }
