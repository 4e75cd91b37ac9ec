value:
  modules:
    - { id: t, value: { type: rawscript, language: bun, content: export const main = () => Date.now() } }
    - id: a
      value: { type: script, path: f/lib/boom }
      retry: { constant: { attempts: 1, seconds: 7 }, exponential: { attempts: 2, seconds: 5 } }
      continue_on_error: true
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "(Date.now() - results.t) / 1000" } }
