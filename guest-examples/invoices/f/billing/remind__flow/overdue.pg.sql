-- $1 days (int)
SELECT id, email FROM invoices WHERE NOT paid AND due < current_date - $1 ORDER BY id
