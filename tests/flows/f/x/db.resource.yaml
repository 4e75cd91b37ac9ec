value: { item: "$var:f/x/word", port: 5432 }
