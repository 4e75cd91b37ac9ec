schema:
  type: object
  required: [name]
  properties:
    name: { type: string }
    units: { type: integer, default: 3 }
    to: { type: object, properties: { zip: { type: string } } }
value:
  modules:
    - id: a
      value: { type: script, path: f/lib/echo, input_transforms: { x: { type: javascript, expr: flow_input } } }
