value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [1, 1] }
        skip_failures: true
        modules:
          - { id: b, value: { type: script, path: f/lib/boom }, cache_ttl: 100 }
