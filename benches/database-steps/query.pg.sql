-- $1 n
SELECT $1::int + 1 AS next
