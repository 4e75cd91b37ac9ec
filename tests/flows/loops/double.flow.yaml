value:
  modules:
    - { id: a, value: { type: rawscript, language: bun, content: "export const main = () => [1, 2, 3]" } }
    - id: l
      value:
        type: forloopflow
        iterator: { type: javascript, expr: result }
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value * 2 } }
