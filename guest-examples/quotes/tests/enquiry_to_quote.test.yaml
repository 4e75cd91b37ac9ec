# yaml-language-server: $schema=../../../docs/test-case.schema.json
flow: f/sales/enquiry_to_quote
strict: true
stubs:
  POST https://crm.example.com/deals: { status: 201, json: { id: D-1 } }
cases:
  - name: an approved discount is quoted, recorded and followed up
    answers:
      review: { approved: true }
    expect:
      result:
        deal_id: D-1
        total: 3072
        message: Dear Harbour Hotel, last week we quoted you 3,072.00. Shall we go ahead?
      calls:
        - name: POST https://crm.example.com/deals
          args: { customer: Harbour Hotel, product: kettle, units: 60, total: 3072 }

  - name: a rep who says no leaves the policy's discount
    answers:
      review: { approved: false }
    expect:
      result_contains: { total: 3264 }

  - name: a small discount needs nobody
    args: { discount_percent: 10 }
    expect:
      result_contains: { total: 3456 }
      steps:
        review: { status: skipped }

  - name: a busy CRM is tried again
    args: { discount_percent: 10 }
    stubs:
      POST https://crm.example.com/deals:
        sequence:
          - status: 503
          - { status: 201, json: { id: D-2 } }
    expect:
      result_contains: { deal_id: D-2 }
      steps:
        crm: { attempts: 2 }

  - name: a CRM that stays down hands the enquiry to a person
    args: { discount_percent: 10 }
    stubs:
      POST https://crm.example.com/deals: { status: 503 }
    expect:
      error: { step_id: crm, message: the CRM answered 503 }
      result: { task: Finish the quote for Harbour Hotel by hand, reason: the CRM answered 503 }
