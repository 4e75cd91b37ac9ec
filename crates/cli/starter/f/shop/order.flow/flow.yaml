summary: Price an order
schema:
  type: object
  properties:
    units: { type: integer, default: 1 }
value:
  modules:
    - id: total
      value:
        type: script
        path: f/shop/total
        input_transforms:
          units: { type: javascript, expr: flow_input.units }
          unit_price: { type: static, value: 4.5 }
    - id: receipt
      value:
        type: rawscript
        language: bun
        content: "!inline receipt.ts"
        input_transforms:
          total: { type: javascript, expr: results.total }
          currency: { type: static, value: "$var:f/shop/currency" }
