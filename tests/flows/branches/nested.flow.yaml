value:
  modules:
    - { id: a, value: { type: rawscript, language: bun, content: export const main = () => 42 } }
    - id: outer
      value:
        type: branchall
        branches:
          - modules:
              - id: inner
                value:
                  type: branchall
                  branches:
                    - modules:
                        - id: b
                          value:
                            type: script
                            path: f/lib/echo
                            input_transforms: { x: { type: javascript, expr: results.a } }
