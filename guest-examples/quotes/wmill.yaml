defaultTs: bun
includes:
  - f/**
