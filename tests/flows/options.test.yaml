# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: "a skipped step is an identity, with no transforms and no stop"
    flow: ./options/skip_if.flow.yaml
    expect: { result: 2, steps: { b: { status: skipped } } }
  - name: "a mock stands for any module, and wins over skip_if"
    flow: ./options/mock.flow.yaml
    expect: { result: [1, null, 3, 4] }
  - name: "a sleep comes after its step, and may be a fraction"
    flow: ./options/sleep.flow.yaml
    args: { seconds: 90.5 }
    expect: { result: [0, 90500] }
  - name: a null sleep is an error
    flow: ./options/sleep.flow.yaml
    args: { seconds: null }
    expect: { error: { message: "`sleep` must be" } }
  - name: a negative sleep is an error
    flow: ./options/sleep.flow.yaml
    args: { seconds: -1 }
    expect: { error: { message: "`sleep` must be" } }
  - name: "a timeout is an ordinary failure, and is retried"
    flow: ./options/timeout.flow.yaml
    args: { seconds: 0.05 }
    expect: { error: { kind: timeout, name: ExecutionErr }, steps: { a: { attempts: 2 } } }
  - name: a negative timeout is an error
    flow: ./options/timeout.flow.yaml
    args: { seconds: -1 }
    expect: { error: { message: "`timeout` must be" } }
  - name: a timeout may be a bare number
    flow: ./options/bare_timeout.flow.yaml
    expect: { error: { message: the limit is 50ms } }
  - name: the default timeout is the script's own
    flow: ./options/own_timeout.flow.yaml
    expect: { error: { message: the limit is 50ms } }
  - name: a result is reused for the same arguments until it is stale
    flow: ./options/cache.flow.yaml
    expect:
      result: [1, 1, 2, 1]
      steps:
        l[0]/b: { mode: real }
        l[1]/b: { mode: cached }
        l[2]/b: { mode: real }
        l[3]/b: { mode: real }
  - name: a failure is not cached
    flow: ./options/cache_failure.flow.yaml
    expect: { steps: { "l[1]/b": { mode: real, status: failed } } }
  - name: "continue_on_error goes on after the retries, also from the last step"
    flow: ./options/continue.flow.yaml
    expect:
      status: ok
      result_contains: { error: { message: boom } }
      steps: { a: { attempts: 2 }, b: { result: [boom, RangeError] } }
