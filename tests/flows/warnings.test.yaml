# yaml-language-server: $schema=../../docs/test-case.schema.json
cases:
  - name: no such step
    flow: ./warnings/no_step.flow.yaml
    expect: { result: null, warnings: ["there is no such step as `prise`"] }
  - name: strict makes a warning a failure
    flow: ./warnings/no_step.flow.yaml
    strict: true
    expect: { error: { kind: flow, name: MissingValue, step_id: z } }
  - name: a step that has not run yet
    flow: ./warnings/later.flow.yaml
    expect: { result: null, warnings: ["the step `z` has not run yet"] }
  - name: a branch that did not run
    flow: ./warnings/branch.flow.yaml
    expect: { result: null, warnings: ["its branch of `o` did not run"] }
  - name: a loop that had no iteration
    flow: ./warnings/empty_loop.flow.yaml
    expect: { result: null, warnings: ["did not run in the loop `l`"] }
  - name: a step of a parallel loop
    flow: ./warnings/parallel.flow.yaml
    expect: { result: null, warnings: [stays inside the parallel loop] }
  - name: "no such key, by path and in a sandbox"
    flow: ./warnings/no_key.flow.yaml
    expect:
      result: null
      warnings:
        - "step b: `results.a.totl` reads something that is not there: results.a has no key `totl`; its keys are total, units"
        - "results.a has no key `totl`; its keys are total, units"
  - name: "null, a short array and a number"
    flow: ./warnings/no_object.flow.yaml
    expect:
      result: null
      warnings: [results.a.nil is null, results.a.list is an array of 1, results.a.num is not an object]
  - name: an input that was not given
    flow: ./warnings/no_input.flow.yaml
    args: { name: 1 }
    expect: { result: null, warnings: ["flow_input has no key `nmae`"] }
  - name: resume with no approval before it
    flow: ./warnings/no_approval.flow.yaml
    expect: { result: null, warnings: ["`resume` is set only in the module right after an approval"] }
  - name: an answer sought in the result of the step that asks
    flow: ./warnings/answer.flow.yaml
    answers: { ask: { approved: true } }
    expect: { result: null, warnings: [as in resume.approved] }
  - name: a predicate warns too
    flow: ./warnings/predicate.flow.yaml
    expect: { result: 2, warnings: ["step o: `results.a.ok`"] }
  - name: a loop warns once
    flow: ./warnings/once.flow.yaml
    expect: { result: [null, null], warnings: [nope] }
  - name: "a guard, or a null that is there, is no warning"
    flow: ./warnings/guarded.flow.yaml
    strict: true
    expect: { result: [1, null, undefined, true], warnings: [] }
  - name: an optional input may be absent
    flow: ./warnings/optional_input.flow.yaml
    expect: { result: null, warnings: [] }
  - name: nothing catches a strict failure
    flow: ./warnings/strict_is_final.flow.yaml
    strict: true
    expect: { error: { name: MissingValue } }
