value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: "export const main = () => 1, other = () => 2"
        input_transforms: { _ENTRYPOINT_OVERRIDE: { type: static, value: other } }
