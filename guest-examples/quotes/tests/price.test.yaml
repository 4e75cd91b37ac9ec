# yaml-language-server: $schema=../../../docs/test-case.schema.json
flow: f/sales/price
cases:
  - name: a discount above the policy's needs approval
    args: { units: 60, unit_price: 64, discount_percent: 20 }
    expect:
      result: { list_price: 3840, policy_percent: 15, needs_approval: true }
      logs_contain: asks for 20% off 60 x kettle

  - name: a discount equal to the policy's does not
    step: policy
    flow_input: { discount_percent: 15 }
    results: { list: 3840 }
    expect:
      result_contains: { needs_approval: false }
