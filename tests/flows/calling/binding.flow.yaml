value:
  modules:
    - id: js
      value:
        type: rawscript
        language: bun
        content: "export const main = (a, b = 2, c = 3, d) => [a, b, c, d === undefined]"
        input_transforms:
          b: { type: static, value: null }
          extra: { type: static, value: 1 }
          a: { type: static, value: 1 }
    - id: py
      value:
        type: rawscript
        language: python3
        content: "def main(a, d, b=2, c=3): return [a, b, c, d is None]"
        input_transforms:
          b: { type: static, value: null }
          extra: { type: static, value: 1 }
          a: { type: static, value: 1 }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.js, results.py]" } }
