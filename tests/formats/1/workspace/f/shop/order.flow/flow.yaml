value:
  modules:
    - id: each
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.units.map((units) => units + 1) }
        modules:
          - id: price
            value:
              type: script
              path: f/shop/price
              input_transforms:
                units: { type: javascript, expr: flow_input.iter.value }
    - id: review
      suspend: { required_events: 2, timeout: 3000000000 }
      value: { type: identity }
    - id: bill
      value:
        type: rawscript
        language: bun
        content: |
          export const main = (lines, currency, approvers) => ({
            bill: `${lines[0].total + lines[1].total} ${currency}`,
            region: process.env.REGION,
            token_length: lines[0].token.length,
            approvers,
          });
        input_transforms:
          lines: { type: javascript, expr: results.each }
          currency: { type: static, value: "$var:f/shop/currency" }
          approvers: { type: javascript, expr: approvers }
