value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: "export const main = (x) => { console.log(x); throw new Error(String(x)); }"
        input_transforms: { x: { type: javascript, expr: Date.now() } }
      retry: { constant: { attempts: 1, seconds: 60 } }
