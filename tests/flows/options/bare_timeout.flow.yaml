value:
  modules:
    - id: a
      value: { type: rawscript, language: bun, content: "export const main = () => { for (;;); }" }
      timeout: 0.05
