value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: export const main = (x) => x
        input_transforms: { x: { type: static, value: "$var:f/x/secret" } }
    - id: b
      value:
        type: rawscript
        language: bun
        content: "export const main = (x) => [x, x.length]"
        input_transforms: { x: { type: javascript, expr: results.a } }
