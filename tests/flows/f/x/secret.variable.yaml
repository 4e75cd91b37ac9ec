value: made-up-secret
is_secret: true
