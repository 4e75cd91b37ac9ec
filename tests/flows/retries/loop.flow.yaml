value:
  modules:
    - id: l
      value:
        type: forloopflow
        iterator: { type: static, value: [0, 1, 2] }
        modules:
          - id: b
            value:
              type: rawscript
              language: bun
              content: 'export const main = async (x) => { if (!(await fetch(`https://mock.invalid/${x}`)).ok) throw new Error("down"); return x; }'
              input_transforms: { x: { type: javascript, expr: flow_input.iter.value } }
      retry: { constant: { attempts: 2 } }
