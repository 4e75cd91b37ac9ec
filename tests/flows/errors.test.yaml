# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: "an error has its class, step and own properties"
    flow: ./errors/shape.flow.yaml
    expect: { result_contains: [{ name: TypeError, message: boom, step_id: a, extra: { code: 7 } }, KeyError, true] }
  - name: a step that returns an error has succeeded
    flow: ./errors/returned.flow.yaml
    expect: { result: { error: mine }, status: ok }
  - name: the handler's result is the failed flow's
    flow: ./errors/handler.flow.yaml
    args: { recover: false }
    expect:
      result: { recover: false, seen: [b, boom, 1, null, string, "2025"] }
      error: { message: boom }
      steps: { b: { attempts: 2 } }
  - name: recover changes only the status
    flow: ./errors/handler.flow.yaml
    args: { recover: true }
    expect: { result: { recover: true, seen: [b, boom, 1, null, string, "2025"] } }
  - name: the handler may be retried
    flow: ./errors/handler_retries.flow.yaml
    stubs: { failure: { sequence: [{ throw: boom }, { result: second }] } }
    expect: { result: second, status: failed }
  - name: a failing handler's error is the flow's
    flow: ./errors/handler_retries.flow.yaml
    stubs: { failure: { throw: worse } }
    expect: { error: { step_id: failure, message: worse } }
  - name: a throwing transform reaches the handler
    flow: ./errors/throwing_transform.flow.yaml
    expect: { result: seen, error: { step_id: a } }
  - name: a throwing predicate reaches the handler
    flow: ./errors/throwing_predicate.flow.yaml
    expect: { result: seen, error: { step_id: a } }
  - name: a throwing skip_if reaches the handler
    flow: ./errors/throwing_skip_if.flow.yaml
    expect: { result: seen, error: { step_id: a } }
  - name: a throwing iterator reaches the handler
    flow: ./errors/throwing_iterator.flow.yaml
    expect: { result: seen, error: { step_id: a } }
  - name: "the handler runs once, where the failure is"
    flow: ./errors/in_loop.flow.yaml
    expect: { result: [1, handled bad -1], error: { step_id: b } }
  - name: and once for each skipped failure
    flow: ./errors/in_skipping_loop.flow.yaml
    expect: { result: [-10, 2, -30] }
  - name: "a failed subflow runs its own handler, and then the caller's"
    flow: ./errors/in_subflow.flow.yaml
    args: { recover: false }
    expect: { result: [inner, outer], status: failed }
  - name: a subflow that recovers has succeeded
    flow: ./errors/in_subflow.flow.yaml
    args: { recover: true }
    expect: { result: inner }
  - name: error is an array's only error
    flow: ./errors/of_array.flow.yaml
    args: { items: [1, -1] }
    expect: { result_contains: { message: bad -1 } }
  - name: or stands for several
    flow: ./errors/of_array.flow.yaml
    args: { items: [-1, 2, -3] }
    expect:
      result_contains:
        name: MultipleErrors
        errors: [{ error: { message: bad -1 } }, 2, { error: { message: bad -3 } }]
