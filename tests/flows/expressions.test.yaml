# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: "code is an expression, or else a body"
    flow: ./expressions/forms.flow.yaml
    expect:
      result:
        object: { a: 1 }
        semicolon: 2
        awaited: 3
        body: 4
        no_return: null
        quoted: "a;b"
        comment: 1
        keyword_prefix: [1]
        branching: 5
      warnings: []
  - name: values go through JSON.stringify
    flow: ./expressions/values.flow.yaml
    expect:
      result: { nothing: null, dropped: { b: 1 }, not_a_number: null, date: "1970-01-01T00:00:00.000Z", callable: null }
  - name: "a bare path has JavaScript's value, or null if it breaks"
    flow: ./expressions/paths.flow.yaml
    expect:
      result:
        indexed: 2
        quoted: 1
        length: 2
        text_length: 5
        letter: "é"
        broken: null
        through_null: null
        through_number: null
        past_end: null
        unknown: null
  - name: "results is a plain object, and the other names are set"
    flow: ./expressions/names.flow.yaml
    expect:
      result:
        keys: [a]
        has: true
        callback: [2, 3]
        computed: 1
        unknown: true
        previous: 1
        result: undefined
        params: {}
        error: UnknownError
        variable: "kettle!"
        resource: kettle
        awaited: kettle
  - name: "a static transform with no value is null, and an ai one is left out"
    flow: ./expressions/static.flow.yaml
    expect: { result: [null, true] }
  - name: a broken path inside a larger expression throws
    flow: ./expressions/throws.flow.yaml
    expect: { error: { step_id: b, message: results.a.gone.b + 1 } }
  - name: a broken path into flow_input throws
    flow: ./expressions/input_throws.flow.yaml
    expect: { error: { step_id: b, message: flow_input.x.y } }
  - name: a missing variable throws
    flow: ./expressions/missing_variable.flow.yaml
    expect: { error: { step_id: b, message: there is no variable f/x/nope } }
  - name: a syntax error fails its step
    flow: ./expressions/syntax.flow.yaml
    expect: { error: { step_id: b, message: is not valid } }
  - name: an expression has no network
    flow: ./expressions/no_network.flow.yaml
    expect: { error: { step_id: b, message: fetch } }
  - name: an expression changes nothing for the next
    flow: ./expressions/fresh.flow.yaml
    expect: { result: [[1], undefined] }
