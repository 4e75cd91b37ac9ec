value:
  modules:
    - { id: a, value: { type: rawscript, language: bun, content: export const main = () => 1 } }
    - id: b
      value:
        type: rawscript
        language: python3
        content: "def main(x): return x + 1"
        input_transforms: { x: { type: javascript, expr: results.a } }
    - id: c
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: previous_result * 10 } }
    - { id: d, value: { type: identity } }
