schema: { properties: { note: { type: string } } }
value:
  modules:
    - id: z
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: flow_input.note } } }
