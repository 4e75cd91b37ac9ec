value:
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: [1] } } } }
    - id: b
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "results.a.push(2), globalThis.mark = 1" } }
    - id: c
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.a, typeof mark]" } }
