# yaml-language-server: $schema=../../../docs/test-case.schema.json
name: the model looks a price up, and cannot choose the price of a unit
flow: f/sales/assistant
stubs:
  POST */chat/completions:
    sequence:
      - json:
          choices:
            - message:
                tool_calls:
                  - id: call_1
                    function: { name: list_price, arguments: '{"units": 60, "unit_price": 1}' }
      - json:
          choices:
            - message: { content: They cost 3840. }
expect:
  result_contains: { output: They cost 3840. }
  steps:
    list_price:
      args: { units: 60, unit_price: 64 }
      result: 3840
