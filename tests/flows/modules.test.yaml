# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: no modules give the arguments
    flow: ./modules/empty.flow.yaml
    args: { a: 1 }
    expect: { result: { a: 1 } }
  - name: "modules run in order, and identity passes the last result on"
    flow: ./modules/order.flow.yaml
    expect: { result: 20 }
  - name: a step gets its transforms and nothing else
    flow: ./modules/nothing_implicit.flow.yaml
    args: { x: 1 }
    expect: { result: true }
  - name: four languages are TypeScript
    flow: ./modules/languages.flow.yaml
    expect: { result: [1, 1, 1, 1] }
  - name: another language is unsupported
    flow: ./modules/go.flow.yaml
    expect: { error: { kind: unsupported, step_id: a } }
  - name: a stub stands in for another language
    flow: ./modules/go.flow.yaml
    stubs: { a: { result: 1 } }
    expect: { result: 1 }
  - name: "a missing id, nulls, unknown keys and input_transform are accepted"
    flow: ./modules/loose.flow.yaml
    expect: { result: 1 }
  - name: transforms are a subflow's whole input
    flow: ./modules/subflow.flow.yaml
    args: { x: 1, other: 2 }
    expect: { result: { given: 1 } }
  - name: results do not cross the edge of a subflow
    flow: ./modules/private.flow.yaml
    expect: { result: [private, private] }
  - name: flow_env is inherited and resolved
    flow: ./modules/env.flow.yaml
    expect: { result: [[outer], outer, own, [kettle, kettle]] }
  - name: skip_expr skips the flow
    flow: ./modules/skip_expr.flow.yaml
    args: { skip: true }
    expect: { result: stopped early, status: skipped }
  - name: a false skip_expr does not
    flow: ./modules/skip_expr.flow.yaml
    args: { skip: false }
    expect: { result: 1, status: ok }
  - name: a preprocessor runs only for a trigger
    flow: ./modules/preprocessor.flow.yaml
    args: { event: 1 }
    expect: { result: { event: 1 } }
  - name: "from a preprocessor, an object replaces flow_input"
    flow: ./modules/preprocessor.flow.yaml
    triggered: true
    args: { event: { a: 1 } }
    expect: { result: { a: 1 } }
  - name: "from a preprocessor, null becomes {}"
    flow: ./modules/preprocessor.flow.yaml
    triggered: true
    args: { event: null }
    expect: { result: {} }
  - name: "from a preprocessor, any other value is wrapped"
    flow: ./modules/preprocessor.flow.yaml
    triggered: true
    args: { event: [1] }
    expect: { result: { value: [1] } }
  - name: "early_return names the result, and the flow runs on"
    flow: ./modules/early_return.flow.yaml
    args: { x: 1 }
    expect: { result: 2, steps: { c: { result: 3 } } }
  - name: a failure before early_return is the answer
    flow: ./modules/early_return.flow.yaml
    args: { x: -1 }
    expect: { error: { step_id: a }, result_contains: { error: { message: bad -1 } } }
  - name: defaults fill missing inputs
    flow: ./modules/inputs.flow.yaml
    args: { name: a }
    expect: { result: { name: a, units: 3 } }
  - name: an unknown input is a warning
    flow: ./modules/inputs.flow.yaml
    args: { name: a, unit: 1 }
    expect: { result_contains: { units: 3 }, warnings: ["did you mean `units`"] }
