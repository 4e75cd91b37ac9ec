value:
  modules:
    - { id: a, value: { type: rawscript, language: bun, content: 'export const main = () => "$var:f/x/secret"' } }
    - id: all
      value:
        type: branchall
        branches:
          - modules:
              - id: b
                value:
                  type: script
                  path: f/lib/echo
                  input_transforms: { x: { type: javascript, expr: results.a } }
          - modules:
              - id: c
                value:
                  type: script
                  path: f/lib/echo
                  input_transforms: { x: { type: javascript, expr: "[results.a][0]" } }
          - modules:
              - id: d
                value:
                  type: script
                  path: f/lib/echo
                  input_transforms: { x: { type: javascript, expr: "'$var:' + results.a.slice(5)" } }
          - modules:
              - id: l
                value:
                  type: forloopflow
                  iterator: { type: javascript, expr: "[results.a]" }
                  modules:
                    - id: e
                      value:
                        type: script
                        path: f/lib/echo
                        input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
          - modules:
              - id: s
                value: { type: flow, path: f/lib/empty, input_transforms: { x: { type: javascript, expr: results.a } } }
              - id: f
                value:
                  type: script
                  path: f/lib/echo
                  input_transforms: { x: { type: javascript, expr: results.s.x } }
