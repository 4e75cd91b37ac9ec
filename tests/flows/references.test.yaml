# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: whole strings are resolved at any depth
    flow: ./references/static.flow.yaml
    expect:
      result: { v: kettle, deep: [{ j: { units: 3 } }], r: { item: kettle, port: 5432 }, text: "a $var:f/x/word" }
  - name: a missing target fails the step
    flow: ./references/missing.flow.yaml
    expect: { error: { step_id: a, message: there is no resource f/x/nope } }
  - name: the operator's reference is resolved after the transforms
    flow: ./references/input.flow.yaml
    args: { x: "$var:f/x/word" }
    expect: { result: [kettle, [kettle], 13] }
  - name: an expression's literal is resolved
    flow: ./references/literal.flow.yaml
    expect: { result: kettle }
  - name: "a step's result stays text, whichever way it travels"
    flow: ./references/data.flow.yaml
    expect:
      result: ["$var:f/x/secret", "$var:f/x/secret", "$var:f/x/secret", ["$var:f/x/secret"], "$var:f/x/secret"]
  - name: an approver's answer stays text
    flow: ./references/answer.flow.yaml
    answers: { ask: "$var:f/x/secret" }
    expect: { result: "$var:f/x/secret" }
  - name: "a secret passes between steps, and is masked in the record"
    flow: ./references/secret.flow.yaml
    expect: { result: ["***", 14] }
