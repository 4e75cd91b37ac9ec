"""Takes the place of psycopg2's C module. The rest of the package is the user's own."""

# ruff: noqa: F401 (psycopg2 imports these names from here)

import os
from importlib import import_module
from typing import Any

from _stepbox.postgres import passwords
from _stepbox.postgres.connection import LIBPQ_VERSION
from _stepbox.psycopg2 import casters, exceptions, time_adapters
from _stepbox.psycopg2.adapters import (
    AsIs,
    Binary,
    Boolean,
    Decimal,
    Float,
    Int,
    ISQLQuote,
    List,
    QuotedString,
    adapt,
    adapters,
)
from _stepbox.psycopg2.casters import new_array_type, new_type, register_type, string_types
from _stepbox.psycopg2.connection import connection, parse_dsn
from _stepbox.psycopg2.cursor import cursor
from _stepbox.psycopg2.encodings import encodings
from _stepbox.psycopg2.exceptions import (
    DatabaseError,
    DataError,
    Diagnostics,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    QueryCanceledError,
    TransactionRollbackError,
    Warning,
    sqlstate_errors,
)
from _stepbox.psycopg2.info import ConnectionInfo
from _stepbox.psycopg2.notify import Notify
from _stepbox.psycopg2.rows import Column
from _stepbox.psycopg2.session import session_of
from _stepbox.psycopg2.time_adapters import (
    Date,
    DateFromPy,
    DateFromTicks,
    IntervalFromPy,
    Time,
    TimeFromPy,
    TimeFromTicks,
    Timestamp,
    TimestampFromPy,
    TimestampFromTicks,
)
from _stepbox.psycopg2.two_phase import Xid


def _installed_version() -> str:
    packages = os.path.dirname(import_module("psycopg2").__path__[0])
    folders = (name for name in os.listdir(packages) if name.startswith(("psycopg2-", "psycopg2_binary-")))
    return next(folders, "psycopg2-2.9").removesuffix(".dist-info").partition("-")[2]


__version__ = f"{_installed_version()} (dt dec pq3 ext)"
__libpq_version__ = LIBPQ_VERSION
apilevel = "2.0"
threadsafety = 2
paramstyle = "pyformat"
binary_types: dict[int, casters.Caster] = {}
REPLICATION_PHYSICAL = 12345678
REPLICATION_LOGICAL = 87654321

globals().update(casters.BUILT_IN)
time_adapters.register()
exceptions.fill(import_module("psycopg2.errors"), import_module("psycopg2.errorcodes"))


def _connect(dsn: str, connection_factory: Any = None, **mode: object) -> Any:
    if not isinstance(dsn, str):
        raise TypeError(f"argument 1 must be str, not {type(dsn).__name__}")
    factory = connection_factory or connection
    return factory(dsn, True) if any(mode.values()) else factory(dsn)


def libpq_version() -> int:
    return LIBPQ_VERSION


def quote_ident(ident: str | bytes, scope: object) -> str:
    session = session_of(scope)
    return session.identifier(ident).decode(session.codec)


def encrypt_password(password: str | bytes, user: str | bytes, scope: object = None, algorithm: Any = None) -> str:
    if not all(isinstance(text, str | bytes) for text in (password, user, algorithm or "")):
        raise TypeError("the password, user and algorithm must be strings")
    if scope is not None:
        session = session_of(scope)
        algorithm = algorithm or session.run(passwords.ALGORITHM_QUERY).rows[0][0]
    elif algorithm not in ("md5", b"md5"):
        raise ProgrammingError("password encryption (other than 'md5' algorithm) requires a connection or cursor")
    arguments = (text.encode() if isinstance(text, str) else text for text in (password, user, algorithm))
    try:
        return passwords.encrypted(*arguments).decode()
    except ValueError as error:
        raise ProgrammingError(f"password encryption failed: {error}") from None


def set_wait_callback(callback: object) -> None:
    if callback is not None:
        raise exceptions.not_supported("psycopg2's wait callback")


def get_wait_callback() -> None:
    return None


class lobject:
    def __init__(self, connection: connection, *arguments: object, **keywords: object) -> None:
        connection.lobject(*arguments, **keywords)


class _Replication:
    def __init__(self, *_arguments: object, **_keywords: object) -> None:
        raise exceptions.not_supported("psycopg2's replication protocol")


class ReplicationConnection(_Replication, connection):
    pass


class ReplicationCursor(_Replication, cursor):
    pass


class ReplicationMessage(_Replication):
    pass
