timeout: 0.05
