"""A client of PostgreSQL's wire protocol, on `socket` and `ssl`. It takes the place of libpq.

    connection = connect(parse_conninfo("postgresql://me:secret@db/shop"))
    result = connection.execute(b"select name from users where id = $1", [b"7"])
    connection.close()

Queries and values are bytes in the client encoding. Converting them is left to the drivers that build on this.
"""

from _stepbox.postgres.connecting import connect
from _stepbox.postgres.connection import Connection
from _stepbox.postgres.conninfo import parse_conninfo
from _stepbox.postgres.errors import ConnectionFailure, Report, ServerError
from _stepbox.postgres.results import Column, Result, Status

__all__ = [
    "Column",
    "Connection",
    "ConnectionFailure",
    "Report",
    "Result",
    "ServerError",
    "Status",
    "connect",
    "parse_conninfo",
]
