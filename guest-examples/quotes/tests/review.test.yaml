# yaml-language-server: $schema=../../../docs/test-case.schema.json
flow: f/sales/enquiry_to_quote
cases:
  - name: the flow waits for the rep, and calls nobody
    expect:
      status: waiting
      calls: []
      steps:
        review:
          result: { description: Harbour Hotel asks for 20% off 3840. The policy allows 15%. }

  - name: a refusal hands the enquiry to a person
    denials: [review]
    expect:
      error: { name: SuspendedDisapproved }
      result_contains: { task: Finish the quote for Harbour Hotel by hand }
      calls: []
