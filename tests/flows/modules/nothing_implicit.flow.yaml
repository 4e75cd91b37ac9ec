value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: { x: 1 } } } } }
    - { id: b, value: { type: rawscript, language: bun, content: export const main = (x) => x === undefined } }
