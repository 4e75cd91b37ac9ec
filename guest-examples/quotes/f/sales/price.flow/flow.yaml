summary: Price an enquiry and check its discount against the policy
schema:
  type: object
  properties:
    customer: { type: string, default: Harbour Hotel }
    product: { type: string, default: kettle }
    units: { type: integer, minimum: 1, default: 60 }
    unit_price: { type: number, minimum: 0, default: 64 }
    discount_percent: { type: number, minimum: 0, maximum: 100, default: 20 }
value:
  modules:
    - id: list
      summary: Work out the list price
      value:
        type: script
        path: f/sales/list_price
        input_transforms:
          units: { type: javascript, expr: flow_input.units }
          unit_price: { type: javascript, expr: flow_input.unit_price }

    - id: policy
      summary: Apply the discount policy
      value:
        type: rawscript
        language: bun
        content: "!inline policy.ts"
        input_transforms:
          customer: { type: javascript, expr: flow_input.customer }
          order: { type: javascript, expr: "`${flow_input.units} x ${flow_input.product}`" }
          list_price: { type: javascript, expr: results.list }
          asked_percent: { type: javascript, expr: flow_input.discount_percent }
          policy_percent: { type: static, value: 15 }
