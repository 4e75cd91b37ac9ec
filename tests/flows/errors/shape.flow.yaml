value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: 'export const main = () => { throw Object.assign(new TypeError("boom"), { code: 7 }); }'
      continue_on_error: true
    - id: b
      value: { type: rawscript, language: python3, content: 'def main(): raise KeyError("k")' }
      continue_on_error: true
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms:
          x: { type: javascript, expr: "[results.a.error, results.b.error.name, results.a.error.stack.length > 0]" }
