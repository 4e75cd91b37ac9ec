summary: Price an order before any discount
kind: script
schema:
  type: object
  required: [units, unit_price]
  properties:
    units: { type: integer }
    unit_price: { type: number }
