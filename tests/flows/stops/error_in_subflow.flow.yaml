value:
  modules:
    - { id: s, value: { type: flow, path: f/lib/stops_badly } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "['after', previous_result]" } }
