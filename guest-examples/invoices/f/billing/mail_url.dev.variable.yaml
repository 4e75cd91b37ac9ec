value: https://mail.test.example.com
is_secret: false
