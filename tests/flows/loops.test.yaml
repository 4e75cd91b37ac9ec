# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: a loop over the result before
    flow: ./loops/double.flow.yaml
    expect: { result: [2, 4, 6] }
  - name: an empty loop gives an empty array
    flow: ./loops/sum.flow.yaml
    args: { items: [] }
    expect: { result: 0 }
  - name: null is no iterator
    flow: ./loops/sum.flow.yaml
    args: { items: null }
    expect: { error: { message: Expected an array value in the iterator expression, step_id: l } }
  - name: text is no iterator
    flow: ./loops/sum.flow.yaml
    args: { items: abc }
    expect: { error: { message: Expected an array value in the iterator expression, step_id: l } }
  - name: an object is no iterator
    flow: ./loops/sum.flow.yaml
    args: { items: {} }
    expect: { error: { message: Expected an array value in the iterator expression, step_id: l } }
  - name: an empty body gives an empty array
    flow: ./loops/empty_bodies.flow.yaml
    expect: { result: [[], []] }
  - name: outer loops move to iter_parent
    flow: ./loops/nested.flow.yaml
    args: { x: 1 }
    expect:
      result:
        - [[{ x: 1, iter: { index: 0, value: c }, iter_parent: { index: 0, value: b }, iter_parent_parent: { index: 0, value: a } }, { x: 1, iter: { index: 1, value: d }, iter_parent: { index: 0, value: b }, iter_parent_parent: { index: 0, value: a } }]]
  - name: a body's first previous_result is its flow_input
    flow: ./loops/first_previous.flow.yaml
    expect: { result: [5] }
  - name: "a while loop carries state, and leaves its last results"
    flow: ./loops/carry.flow.yaml
    args: { start: 3 }
    expect: { result: [[6, 12, 24], 24], warnings: [] }
  - name: a while loop's skip_if is checked on entry
    flow: ./loops/while_skip.flow.yaml
    expect: { result: [0, 1, 2] }
  - name: max_iterations ends a while loop
    flow: ./loops/while_limit.flow.yaml
    expect: { error: { name: LoopExhausted }, steps: { "w[2]/b": { result: 2 } } }
  - name: a while loop can skip failures
    flow: ./loops/while_failures.flow.yaml
    expect: { result_contains: [{ error: { message: bad -1 } }, 0, 1] }
  - name: "a failure ends a loop, whose result is still the array"
    flow: ./loops/fails.flow.yaml
    args: { items: [1, -1, 3] }
    expect: { error: { step_id: b }, result_contains: [1, { error: { message: bad -1 } }] }
  - name: a skipped failure leaves its error in the slot
    flow: ./loops/skips_failures.flow.yaml
    args: { items: [1, -1, 3] }
    expect: { result_contains: [1, { error: { message: bad -1 } }, 3] }
  - name: a parallel loop lets all finish
    flow: ./loops/parallel.flow.yaml
    args: { items: [1, -1, 3] }
    expect: { error: { step_id: b }, result_contains: [1, { error: { message: bad -1 } }, 3] }
  - name: parallel results are in input order
    flow: ./loops/parallel_order.flow.yaml
    expect: { result: [60, 0, 30] }
  - name: parallel iterations have private results
    flow: ./loops/parallel_private.flow.yaml
    expect: { result: [[8, 8], private] }
