# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: "the first true branch runs, and its steps stay readable"
    flow: ./branches/one.flow.yaml
    args: { x: 1 }
    expect: { result: [first, first] }
  - name: a predicate is tested for truthiness
    flow: ./branches/one.flow.yaml
    args: { x: [] }
    expect: { result: [truthy, null] }
  - name: an empty branch passes the previous result on
    flow: ./branches/one.flow.yaml
    args: { x: 3 }
    expect: { result: [before, null] }
  - name: else the default runs
    flow: ./branches/one.flow.yaml
    args: { x: 0 }
    expect: { result: [default, null] }
  - name: nested branches see earlier steps
    flow: ./branches/nested.flow.yaml
    expect: { result: [[42]] }
  - name: "branchall gives one entry a branch, and flow_input for an empty one"
    flow: ./branches/all.flow.yaml
    args: { x: 0 }
    expect: { result: [[], [1, { x: 0 }, 2], 1, 2] }
  - name: "branchall is parallel by default, and lets all finish"
    flow: ./branches/all_fails.flow.yaml
    expect: { error: { message: boom }, result_contains: [{ error: { message: boom } }, 2] }
  - name: a sequential branchall ends at a failure that is not skipped
    flow: ./branches/all_in_turn.flow.yaml
    expect: { error: { step_id: c }, result_contains: [{ error: { message: boom } }, 1, { error: { message: boom } }] }
