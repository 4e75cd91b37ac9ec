# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: a true predicate ends the flow
    flow: ./stops/top.flow.yaml
    args: { x: -123 }
    expect: { result: -123, status: ok }
  - name: a false one does not
    flow: ./stops/top.flow.yaml
    args: { x: 1 }
    expect: { result: b ran }
  - name: skip_if_stopped overrides error_message
    flow: ./stops/skipped.flow.yaml
    expect: { result: 1, status: skipped }
  - name: error_message fails the flow
    flow: ./stops/error.flow.yaml
    expect: { result: { error: { name: EarlyStopError, message: enough, result: 1 } }, error: { kind: flow } }
  - name: "an empty message names the predicate, and the handler runs"
    flow: ./stops/error_handled.flow.yaml
    expect: { result: { name: EarlyStopError, message: "stop after if: result > 0" }, status: failed }
  - name: a failure is not checked
    flow: ./stops/after_failure.flow.yaml
    expect: { result: 1 }
  - name: a stop climbs through branchone
    flow: ./stops/in_branchone.flow.yaml
    expect: { result: 1, status: skipped }
  - name: a branchone may stop the flow itself
    flow: ./stops/on_branchone.flow.yaml
    expect: { result: 1 }
  - name: a sequential branchall gives its array so far
    flow: ./stops/in_branchall.flow.yaml
    expect: { result: [1, 2] }
  - name: "in a loop it is a break, also from a branch"
    flow: ./stops/in_loop.flow.yaml
    expect: { result: [after, [10, 2]], status: ok }
  - name: only the nearest loop ends
    flow: ./stops/in_inner_loop.flow.yaml
    expect: { result: [[1], [1]] }
  - name: on a loop it is checked after each iteration
    flow: ./stops/on_loop.flow.yaml
    expect: { result: [after, [1, 2]] }
  - name: and on a while loop
    flow: ./stops/on_while.flow.yaml
    expect: { result: [after, [0, 1]], status: ok }
  - name: in parallel it ends one iteration or branch
    flow: ./stops/in_parallel.flow.yaml
    expect: { result: [[0, 2, 0], [1, 2]] }
  - name: on a parallel loop or a branchall it is never checked
    flow: ./stops/never.flow.yaml
    expect: { result: [[1, 2, 3], [1, 2]] }
  - name: in a subflow it ends the subflow
    flow: ./stops/in_subflow.flow.yaml
    expect: { result: [after, 1] }
  - name: "with a message, the calling step fails"
    flow: ./stops/error_in_subflow.flow.yaml
    expect: { error: { name: EarlyStopError, message: enough } }
  - name: stop_after_all_iters_if sees the array of a loop
    flow: ./stops/all_iters.flow.yaml
    args: { items: [1, 2, 3] }
    expect: { result: [1, 2, 3], status: ok }
  - name: and that of a branchall
    flow: ./stops/all_iters.flow.yaml
    args: { items: [] }
    expect: { result: [0], status: skipped }
