value: hello
is_secret: false
