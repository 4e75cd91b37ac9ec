summary: Confirm an order, with components in three languages
schema:
  type: object
  properties:
    lines:
      type: array
      default: [{ sku: kettle, units: 3, unit_cents: 6400 }]
value:
  modules:
    - id: total
      summary: Add up the order, in Rust
      value:
        type: script
        path: f/shop/total
        input_transforms:
          lines: { type: javascript, expr: flow_input.lines }

    - id: shortages
      summary: Check the stock, in Python
      value:
        type: script
        path: f/shop/shortages
        input_transforms:
          lines: { type: javascript, expr: flow_input.lines }

    - id: confirmation
      summary: Word the confirmation, in JavaScript
      value:
        type: script
        path: f/shop/confirmation
        input_transforms:
          gross_cents: { type: javascript, expr: 'results.total["gross-cents"]' }
          shortages: { type: javascript, expr: results.shortages }
