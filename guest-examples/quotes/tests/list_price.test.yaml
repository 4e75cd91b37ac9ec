# yaml-language-server: $schema=../../../docs/test-case.schema.json
script: f/sales/list_price
cases:
  - name: cents add up exactly
    args: { units: 3, unit_price: 0.1 }
    expect:
      result: 0.3
      max_fuel: 1000000

  - name: an empty order is refused
    args: { units: 0, unit_price: 64 }
    expect:
      error: { name: ValueError, message: at least one unit }
