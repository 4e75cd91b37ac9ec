flow: f/shop/order
cases:
  - name: three units
    args: { units: 3 }
    expect:
      result: Please pay 13.50 EUR.

  - name: the receipt alone
    step: receipt
    results: { total: 0.5 }
    expect:
      result: Please pay 0.50 EUR.
