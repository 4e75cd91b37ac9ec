# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: attempts counts retries
    flow: ./retries/constant.flow.yaml
    stubs: { a: { throw: boom } }
    expect: { error: { message: boom }, steps: { a: { attempts: 3 } } }
  - name: each module has its own count
    flow: ./retries/constant.flow.yaml
    stubs:
      a: { sequence: [{ throw: boom }, { throw: boom }, { result: 1 }] }
      b: { sequence: [{ throw: boom }, { throw: boom }, { result: 2 }] }
    expect: { result: 2 }
  - name: "seconds is the base: 10 + 50 + 250"
    flow: ./retries/exponential.flow.yaml
    expect: { result: 310 }
  - name: "constant retries count in the exponent: 7 + 25 + 125"
    flow: ./retries/mixed.flow.yaml
    expect: { result: 157 }
  - name: a delay is at most six hours
    flow: ./retries/capped.flow.yaml
    expect: { result: 21600 }
  - name: random_factor moves a delay by at most its percentage
    flow: ./retries/random.flow.yaml
    expect: { result: true }
  - name: retry_if is asked after each failure
    flow: ./retries/retry_if.flow.yaml
    stubs: { a: { sequence: [{ throw: boom }, { throw: fatal }, { result: 1 }] } }
    expect: { error: { message: fatal }, steps: { a: { attempts: 2 } } }
  - name: a retry reuses its arguments
    flow: ./retries/same_arguments.flow.yaml
    expect: { error: { message: "1735689600000" }, steps: { a: { attempts: 2 } } }
  - name: a retried loop starts again from its first item
    flow: ./retries/loop.flow.yaml
    stubs:
      GET https://mock.invalid/*:
        sequence: [{ status: 200 }, { status: 500 }, { status: 200 }, { status: 200 }, { status: 500 }, { status: 200 }]
    expect:
      result: [0, 1, 2]
      calls:
        - { name: "GET https://mock.invalid/0" }
        - { name: "GET https://mock.invalid/1" }
        - { name: "GET https://mock.invalid/0" }
        - { name: "GET https://mock.invalid/1" }
        - { name: "GET https://mock.invalid/2" }
        - { name: "GET https://mock.invalid/0" }
        - { name: "GET https://mock.invalid/1" }
        - { name: "GET https://mock.invalid/2" }
