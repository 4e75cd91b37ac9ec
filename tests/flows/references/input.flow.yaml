value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: "export const main = (path, wrapped, length) => [path, wrapped, length]"
        input_transforms:
          path: { type: javascript, expr: flow_input.x }
          wrapped: { type: javascript, expr: "[flow_input.x]" }
          length: { type: javascript, expr: flow_input.x.length }
