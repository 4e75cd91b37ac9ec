value:
  base_url: http://127.0.0.1:39717/v1
  api_key: made-up
  headers: { x-team: sales }
