summary: Remind customers of overdue invoices
schema:
  type: object
  properties:
    days: { type: integer, default: 30 }
value:
  modules:
    - id: overdue
      value:
        type: rawscript
        language: postgresql
        content: "!inline overdue.pg.sql"
        input_transforms:
          database: { type: static, value: "$res:f/billing/db" }
          days: { type: javascript, expr: flow_input.days }
    - id: send
      value:
        type: rawscript
        language: bun
        content: "!inline send.ts"
        input_transforms:
          invoices: { type: javascript, expr: results.overdue }
          url: { type: static, value: "$var:f/billing/mail_url" }
          token: { type: static, value: "$var:f/billing/mail_token" }
