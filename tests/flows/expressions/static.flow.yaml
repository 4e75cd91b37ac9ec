value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: "export const main = (x, other) => [x, other === undefined]"
        input_transforms: { x: { type: static }, other: { type: ai } }
