summary: Answer a question about prices
description: A model answers in its own words. It chooses the units, and the flow sets the price of one.
schema:
  type: object
  properties:
    question: { type: string, default: "What do 60 kettles cost?" }
value:
  modules:
    - id: reply
      value:
        type: aiagent
        input_transforms:
          provider:
            type: static
            value: { kind: customai, resource: "$res:f/sales/model", model: local }
          system_prompt: { type: static, value: You sell kettles. Look every price up. }
          user_message: { type: javascript, expr: flow_input.question }
        tools:
          - id: list_price
            value:
              tool_type: flowmodule
              type: script
              path: f/sales/list_price
              input_transforms:
                units: { type: ai }
                unit_price: { type: static, value: 64 }
