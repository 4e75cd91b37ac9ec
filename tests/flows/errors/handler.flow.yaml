value:
  failure_module:
    id: failure
    value:
      type: script
      path: f/lib/echo
      input_transforms:
        x:
          type: javascript
          expr: "({ recover: flow_input.recover, seen: [error.step_id, previous_result.error.message, results.a, results.z ?? null, typeof flow_job_id, started_at.slice(0, 4)] })"
  modules:
    - { id: a, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 1 } } } }
    - { id: b, value: { type: script, path: f/lib/boom }, retry: { constant: { attempts: 1 } } }
    - { id: z, value: { type: script, path: f/lib/echo, input_transforms: { x: { type: static, value: 2 } } } }
