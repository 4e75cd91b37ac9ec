value:
  modules:
    - id: a
      value: { type: rawscript, language: bun, content: export const main = () => Date.now() }
      sleep: { type: javascript, expr: flow_input.seconds }
    - { id: b, value: { type: rawscript, language: bun, content: export const main = () => Date.now() } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.a % 1e5, results.b - results.a]" } }
