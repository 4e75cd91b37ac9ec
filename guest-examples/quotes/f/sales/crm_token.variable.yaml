description: The CRM's bearer token. This one is made up; production reads the real one from CRM_TOKEN.
value: "example-crm-token"
is_secret: true
