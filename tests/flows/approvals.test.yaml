# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: "the step runs, and then the flow waits"
    flow: ./approvals/ask.flow.yaml
    expect: { status: waiting, steps: { ask: { result: asked } } }
  - name: only the next module sees the answer
    flow: ./approvals/ask.flow.yaml
    answers: { ask: 5 }
    expect: { result: [[asked, 5, [5], 1], null] }
  - name: "a refusal passes retries and continue_on_error, and reaches the handler"
    flow: ./approvals/ask.flow.yaml
    denials: [ask]
    expect: { result: SuspendedDisapproved, error: { message: Disapproved by }, steps: { ask: { attempts: 1 } } }
  - name: with no required events there is no wait
    flow: ./approvals/none_required.flow.yaml
    expect: { result: asked }
  - name: a last step still waits
    flow: ./approvals/last.flow.yaml
    expect: { status: waiting }
  - name: an answer leaves the step's result as it is
    flow: ./approvals/last.flow.yaml
    answers: { ask: 1 }
    expect: { result: asked }
  - name: continue_on_disapprove_timeout gives the error as resume
    flow: ./approvals/go_on.flow.yaml
    denials: [ask]
    expect: { result: SuspendedDisapproved }
  - name: the step after a branch waits for the branch's last step
    flow: ./approvals/in_branch.flow.yaml
    expect: { status: waiting }
  - name: and runs once that is approved
    flow: ./approvals/in_branch.flow.yaml
    answers: { ask: {} }
    expect: { result: 1 }
  - name: "iterators, branches and skip_if read the answer"
    flow: ./approvals/readers.flow.yaml
    answers: { a: [7], c: { go: true }, e: { skip: true } }
    expect: { result: [[7], 1], warnings: [] }
  - name: the form's defaults fill an answer
    flow: ./approvals/form.flow.yaml
    answers: { ask: { ok: true } }
    expect: { result: { ok: true, note: none } }
