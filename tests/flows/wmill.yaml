defaultTs: bun
