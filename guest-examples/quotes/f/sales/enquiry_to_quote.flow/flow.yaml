summary: Turn an enquiry into a quote
description: A discount above the policy's needs a sales rep's approval. The deal goes to the CRM, and is followed up a week later.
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
    - id: price
      summary: Price the enquiry
      value:
        type: flow
        path: f/sales/price
        input_transforms:
          customer: { type: javascript, expr: flow_input.customer }
          product: { type: javascript, expr: flow_input.product }
          units: { type: javascript, expr: flow_input.units }
          unit_price: { type: javascript, expr: flow_input.unit_price }
          discount_percent: { type: javascript, expr: flow_input.discount_percent }

    - id: review
      summary: Ask a sales rep
      skip_if:
        expr: "!results.price.needs_approval"
      suspend:
        required_events: 1
        timeout: 172800 # Two days.
        resume_form:
          schema:
            type: object
            required: [approved]
            properties:
              approved: { type: boolean, description: Give the discount that the customer asks for }
      value:
        type: rawscript
        language: bun
        content: "!inline review.ts"
        input_transforms:
          customer: { type: javascript, expr: flow_input.customer }
          list_price: { type: javascript, expr: results.price.list_price }
          asked_percent: { type: javascript, expr: flow_input.discount_percent }
          policy_percent: { type: javascript, expr: results.price.policy_percent }

    - id: quote
      summary: Write the quote
      value:
        type: rawscript
        language: python3
        content: "!inline quote.py"
        input_transforms:
          list_price: { type: javascript, expr: results.price.list_price }
          asked_percent: { type: javascript, expr: flow_input.discount_percent }
          policy_percent: { type: javascript, expr: results.price.policy_percent }
          # The answer is not in the result of `review`. If that step was skipped, there is no answer.
          approved: { type: javascript, expr: resume?.approved }

    - id: crm
      summary: Record the deal in the CRM
      retry:
        constant: { attempts: 2, seconds: 5 }
        retry_if:
          expr: result.error.name !== "Denied"
      sleep: { type: static, value: 604800 } # Seven days, after the step.
      value:
        type: rawscript
        language: bun
        content: "!inline crm.ts"
        input_transforms:
          url: { type: static, value: "$var:f/sales/crm_url" }
          token: { type: static, value: "$var:f/sales/crm_token" }
          customer: { type: javascript, expr: flow_input.customer }
          product: { type: javascript, expr: flow_input.product }
          units: { type: javascript, expr: flow_input.units }
          total: { type: javascript, expr: results.quote.total }

    - id: follow_up
      summary: Draft the follow-up
      value:
        type: rawscript
        language: python3
        content: "!inline follow_up.py"
        input_transforms:
          customer: { type: javascript, expr: flow_input.customer }
          deal_id: { type: javascript, expr: results.crm.deal_id }
          total: { type: javascript, expr: results.quote.total }

  failure_module:
    id: failure
    summary: Hand the enquiry to a person
    value:
      type: rawscript
      language: bun
      content: "!inline failure.ts"
      input_transforms:
        customer: { type: javascript, expr: flow_input.customer }
        reason: { type: javascript, expr: error.message }
