value: { modules: [] }
