value:
  modules:
    - id: reply
      suspend: { required_events: 1, timeout: 3000000000 }
      value:
        type: aiagent
        input_transforms:
          provider:
            type: static
            value: { kind: openai, resource: "$res:f/shop/model", model: m, reasoning_effort: low }
          user_message: { type: javascript, expr: flow_input.question }
        tools:
          - id: price
            description: Looks a price up.
            value: { tool_type: flowmodule, type: script, path: f/shop/price }
    - id: text
      value:
        type: rawscript
        language: bun
        content: "export const main = (text: string) => text;"
        input_transforms:
          text: { type: javascript, expr: results.reply.output }
