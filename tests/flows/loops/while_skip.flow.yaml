value:
  modules:
    - { id: a, value: { type: rawscript, language: bun, content: "export const main = () => ({ go: true })" } }
    - id: w
      value:
        type: whileloopflow
        modules:
          - id: b
            value:
              type: script
              path: f/lib/echo
              input_transforms: { x: { type: javascript, expr: flow_input.iter.index } }
            stop_after_if: { expr: result >= 2 }
      skip_if: { expr: "!results.a.go" }
