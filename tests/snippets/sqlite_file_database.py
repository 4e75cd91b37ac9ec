import sqlite3

conn = sqlite3.connect("company.db")
conn.execute("CREATE TABLE employees (id INTEGER PRIMARY KEY, name TEXT UNIQUE, dept TEXT, salary REAL)")
conn.executemany(
    "INSERT INTO employees (name, dept, salary) VALUES (?, ?, ?)",
    [("Alice", "Eng", 120000), ("Bob", "Eng", 95000), ("Chloé", "Sales", 70000), ("Dan", "Sales", 82000)],
)
conn.commit()

try:
    with conn:
        conn.execute("UPDATE employees SET salary = 0")
        conn.execute("INSERT INTO employees (name) VALUES ('Alice')")
except sqlite3.IntegrityError as e:
    print("Rolled back:", e)
conn.close()

conn = sqlite3.connect("company.db")
conn.row_factory = sqlite3.Row
query = """
    SELECT name, dept, RANK() OVER (PARTITION BY dept ORDER BY salary DESC) AS rank,
           salary - AVG(salary) OVER (PARTITION BY dept) AS above_average
    FROM employees ORDER BY dept, rank
"""
for row in conn.execute(query):
    print(dict(row))
conn.close()
