resource_type: service
value:
  url: https://service.example
  greeting: $var:f/demo/greeting
