# yaml-language-server: $schema=../../../../docs/test-case.schema.json
cases:
  - name: an order names what is short
    flow: f/shop/order
    args:
      lines:
        - { sku: kettle, units: 3, unit_cents: 6400 }
        - { sku: toaster, units: 1, unit_cents: 2550 }
    stubs:
      stock: { sequence: [{ result: 3 }, { result: 0 }] }
    expect:
      result: "Thank you for your order of 263.18 EUR at The Kettle Shop. These will follow later: toaster."
      calls:
        - { name: stock, args: { warehouse: north, sku: kettle } }
        - { name: stock, args: { warehouse: north, sku: toaster } }

  - name: the total follows the rate of VAT
    script: f/shop/total
    args: { lines: [{ sku: kettle, units: 1, unit_cents: 1000 }] }
    variables: { f/shop/vat_percent: "9" }
    expect:
      result: { net-cents: 1000, gross-cents: 1090 }

  - name: an empty order is an error
    script: f/shop/total
    args: { lines: [] }
    expect:
      error: { name: ComponentError, message: no lines }
