script: f/shop/price
args:
  units: 2
variables:
  f/shop/token: "***"
resources:
  f/shop/api:
    token: $var:f/shop/token
    url: http://127.0.0.1:18431
stubs:
  "GET http://127.0.0.1:18431/price.json?key=***":
    status: 200
    headers:
      content-type: application/json
    json:
      price: 7
now: "2026-12-25T15:27:06Z"
expect:
  result:
    total: 14
    token: "***"
    at: 1798212426000
