value:
  modules:
    - id: a
      value:
        type: script
        path: f/lib/echo
        input_transforms:
          x:
            type: static
            value: { v: "$var:f/x/word", deep: [{ j: "$jsonvar:f/x/json" }], r: "$res:f/x/db", text: "a $var:f/x/word" }
