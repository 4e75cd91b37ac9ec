flow: f/shop/helper
step: reply
flow_input:
  question: Three?
resources:
  f/shop/model:
    base_url: http://127.0.0.1:39717/v1
    api_key: made-up
    headers:
      x-team: sales
stubs:
  "POST http://127.0.0.1:39717/v1/chat/completions":
    sequence:
    - status: 200
      headers: {}
      json:
        choices:
        - message:
            role: assistant
            content: null
            reasoning: Look it up.
            reasoning_details:
            - type: reasoning.text
              text: Look it up.
            tool_calls:
            - id: c1
              type: function
              function:
                name: price
                arguments: "{\"units\": 3}"
          finish_reason: tool_calls
        usage:
          prompt_tokens: 10
          completion_tokens: 3
    - status: 200
      headers: {}
      json:
        choices:
        - message:
            role: assistant
            content: They cost 21.
          finish_reason: stop
        usage:
          prompt_tokens: 10
          completion_tokens: 3
now: "2026-12-31T09:16:41Z"
expect:
  result:
    output: They cost 21.
    messages:
    - role: user
      content: Three?
    - role: assistant
      content: null
      reasoning: Look it up.
      tool_calls:
      - id: c1
        type: function
        function:
          name: price
          arguments: "{\"units\": 3}"
    - role: tool
      tool_call_id: c1
      content: "21"
    - role: assistant
      content: They cost 21.
    usage:
      input_tokens: 20
      output_tokens: 6
      total_tokens: 26
