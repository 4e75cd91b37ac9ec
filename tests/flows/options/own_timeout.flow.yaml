value: { modules: [{ id: a, value: { type: script, path: f/lib/slow } }] }
