value:
  modules:
    - id: a
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "true ? '$var:f/x/word' : ''" } }
