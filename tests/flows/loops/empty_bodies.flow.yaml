value:
  modules:
    - { id: l, value: { type: forloopflow, iterator: { type: static, value: [1, 2] }, modules: [] } }
    - { id: w, value: { type: whileloopflow, modules: [] } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.l, results.w]" } }
