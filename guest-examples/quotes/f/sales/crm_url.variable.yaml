description: Where new deals are posted.
value: "https://crm.example.com/deals"
is_secret: false
