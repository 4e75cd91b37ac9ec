import os
import sqlite3


def attempt(connection, sql):
    try:
        return connection.execute(sql).fetchall()
    except sqlite3.OperationalError as error:
        return str(error)


def main():
    writer, reader, third = (sqlite3.connect("shop.db", timeout=0, autocommit=True) for _ in range(3))
    writer.executescript("create table stock(units); insert into stock values (1)")
    count = "select count(*) from stock"
    script = [
        (reader, "begin"),
        (reader, count),
        (third, count),
        # One may write beside the readers, who do not see it yet. A second may not.
        (writer, "begin"),
        (writer, "insert into stock values (2)"),
        (third, count),
        (third, "insert into stock values (3)"),
        # The commit must wait for the reader, and keeps new ones out.
        (writer, "commit"),
        (third, count),
    ]
    seen = [attempt(connection, sql) for connection, sql in script]
    reader.close()
    seen += [attempt(writer, "commit"), attempt(third, count), attempt(third, "pragma integrity_check")]
    return [seen, sorted(name for name in os.listdir() if name.startswith("shop"))]
