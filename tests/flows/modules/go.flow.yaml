value: { modules: [{ id: a, value: { type: rawscript, language: go, content: package inner } }] }
