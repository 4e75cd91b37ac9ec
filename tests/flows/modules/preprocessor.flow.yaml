value:
  preprocessor_module:
    id: preprocessor
    value:
      type: rawscript
      language: bun
      content: export const preprocessor = (event) => event
      input_transforms: { event: { type: static, value: ignored } }
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: flow_input } } }
