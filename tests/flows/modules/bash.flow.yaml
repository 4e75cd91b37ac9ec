value: { modules: [{ id: a, value: { type: rawscript, language: bash, content: echo 1 } }] }
