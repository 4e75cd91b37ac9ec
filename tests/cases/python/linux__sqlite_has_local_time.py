import sqlite3

QUERY = """select
    datetime(0, 'unixepoch', 'localtime'),
    date('2025-01-31', 'UTC', '+1 day'),
    strftime('%H:%M', '2025-03-09 07:05', ?),
    datetime('now', 'localtime') = datetime('now'),
    date('localtime'),
    date('2025-01-31', 'localtime', null)
"""


def main():
    return sqlite3.connect(":memory:").execute(QUERY, ["localtime"]).fetchone()
