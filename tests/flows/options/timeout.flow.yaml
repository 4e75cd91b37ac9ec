value:
  modules:
    - id: a
      value: { type: rawscript, language: bun, content: "export const main = () => { for (;;); }" }
      timeout: { type: javascript, expr: flow_input.seconds }
      retry: { constant: { attempts: 1 } }
