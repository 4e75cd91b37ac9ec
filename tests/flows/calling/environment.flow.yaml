value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: 'export const main = () => { const { env } = process; console.log("hello"); return [env.WM_FLOW_STEP_ID, env.WM_FLOW_PATH, !!env.WM_FLOW_JOB_ID, env.WM_FLOW_JOB_ID == env.WM_ROOT_FLOW_JOB_ID, env.WM_FLOW_JOB_ID == env.WM_JOB_ID]; }'
