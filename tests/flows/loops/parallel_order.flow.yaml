value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [60, 0, 30] }
        parallel: true
        modules:
          - id: b
            value:
              type: rawscript
              language: bun
              content: "export const main = (x) => new Promise((done) => setTimeout(done, x, x))"
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
