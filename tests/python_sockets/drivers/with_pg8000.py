import ssl
from datetime import date
from decimal import Decimal

import pg8000.dbapi
import pg8000.native


def main(port, password):
    place = {"user": "stepbox", "password": password, "host": "127.0.0.1", "port": port, "database": "stepbox"}
    secured = []
    # With TLS, SCRAM binds the login to the server's certificate.
    for context in False, ssl.create_default_context():
        with pg8000.native.Connection(**place, ssl_context=context, timeout=100) as connection:
            secured += connection.run("select ssl from pg_stat_ssl where pid = pg_backend_pid()")[0]
            connection.run("create temporary table orders (day date, amount numeric, note text)")
            row = [date(2024, 2, 29), Decimal("1.50"), "it's é" * 100_000]
            connection.run("insert into orders values (:day, :amount, :note)", day=row[0], amount=row[1], note=row[2])
            assert connection.run("select * from orders") == [row]
            assert len(connection.run("select generate_series(1, 5000)")) == 5000
    try:
        pg8000.dbapi.connect(**place | {"password": "wrong"}, ssl_context=False)
    except pg8000.dbapi.Error as error:
        return {"secured": secured, "refusal": error.args[0]["C"]}
