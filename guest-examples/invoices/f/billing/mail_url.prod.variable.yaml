value: https://mail.example.com
is_secret: false
