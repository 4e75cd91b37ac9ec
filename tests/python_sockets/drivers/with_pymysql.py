import ssl
from datetime import date
from decimal import Decimal

import pymysql
from pymysql.cursors import DictCursor


def main(port, password):
    place = {"user": "stepbox", "password": password, "host": "127.0.0.1", "port": port, "database": "stepbox"}
    versions = []
    # The first login needs TLS, or else RSA from `cryptography`. The server then remembers the user.
    for settings in {"ssl": ssl.create_default_context()}, {"ssl_disabled": True}:
        connection = pymysql.connect(**place, **settings, cursorclass=DictCursor, connect_timeout=100, read_timeout=100)
        with connection, connection.cursor() as cursor:
            cursor.execute("show status like 'Ssl_version'")
            versions.append(cursor.fetchone()["Value"])
            cursor.execute("create temporary table orders (day date, amount decimal(5, 2), note mediumtext)")
            row = {"day": date(2024, 2, 29), "amount": Decimal("1.50"), "note": "it's é" * 50_000}
            cursor.executemany("insert into orders values (%(day)s, %(amount)s, %(note)s)", [row, row])
            connection.commit()
            cursor.execute("select * from orders")
            assert cursor.fetchall() == [row, row]
    try:
        pymysql.connect(**place | {"password": "wrong"}, ssl=ssl.create_default_context())
    except pymysql.OperationalError as error:
        return {"versions": versions, "refusal": error.args[0]}
