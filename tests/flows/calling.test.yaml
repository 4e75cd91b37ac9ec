# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: "arguments bind by name, and null takes the default only in Python"
    flow: ./calling/binding.flow.yaml
    expect: { result: [[1, null, 3, true], [1, 2, 3, true]] }
  - name: _ENTRYPOINT_OVERRIDE calls another function
    flow: ./calling/entrypoint.flow.yaml
    expect: { result: 2 }
  - name: results and arguments are converted between steps
    flow: ./calling/conversion.flow.yaml
    expect: { result: [{ day: "1970-01-01T00:00:00.000Z", gone: null, big: "5" }, 1970] }
  - name: a bare path keeps every digit
    flow: ./calling/big_numbers.flow.yaml
    expect: { result: "9223372036854775809" }
  - name: a step knows its place in the flow
    flow: ./calling/environment.flow.yaml
    expect: { result: [a, calling/environment, true, true, false], logs_contain: hello }
