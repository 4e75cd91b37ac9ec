value:
  modules:
    - id: a
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: static, value: { n: 1, s: héllo, nil: null, list: [{ k: 1 }, { k: 2 }] } } }
    - id: b
      value:
        type: rawscript
        language: python3
        content: "def main(**given): return given"
        input_transforms:
          nothing: { type: javascript, expr: undefined }
          dropped: { type: javascript, expr: "({ a: undefined, b: 1 })" }
          not_a_number: { type: javascript, expr: "0 / 0" }
          date: { type: javascript, expr: new Date(0) }
          callable: { type: javascript, expr: "() => 1" }
