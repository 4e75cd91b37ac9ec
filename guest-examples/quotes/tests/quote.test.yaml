# yaml-language-server: $schema=../../../docs/test-case.schema.json
flow: f/sales/enquiry_to_quote
step: quote
cases:
  - name: the rep's answer reaches the quote
    results:
      price: { list_price: 3840, policy_percent: 15 }
    resume: { approved: true }
    expect:
      result: { discount_percent: 20, total: 3072 }

  - name: half a cent rounds up
    args: { list_price: 10.05, asked_percent: 10, policy_percent: 15, approved: false }
    expect:
      result: { discount_percent: 10, total: 9.05 }
