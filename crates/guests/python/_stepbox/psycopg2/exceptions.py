"""The exceptions of the DB-API, and one for each SQLSTATE."""

from types import ModuleType
from typing import Any

from _stepbox.errors import unsupported
from _stepbox.postgres import Report
from _stepbox.postgres.errors import FIELDS


class Warning(Exception):
    __module__ = "psycopg2"


class Error(Exception):
    __module__ = "psycopg2"
    pgcode: str | None = None
    pgerror: str | None = None
    _cursor: object = None
    _report: Report | None = None
    _codec = "utf-8"

    @property
    def cursor(self) -> object:
        return self._cursor

    @property
    def diag(self) -> Diagnostics:
        return Diagnostics(self)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name not in ("_cursor", "_report")}
        return type(self), self.args, state


class Diagnostics:
    """The fields of the server's report. Those that it lacks are `None`."""

    __module__ = "psycopg2.extensions"

    def __init__(self, error: Error) -> None:
        if not isinstance(error, Error):
            raise TypeError("The argument must be a psycopg2.Error")
        self._error = error

    def __getattr__(self, name: str) -> str | None:
        if name not in FIELDS:
            raise AttributeError(f"'Diagnostics' object has no attribute {name!r}")
        report = self._error._report
        return None if report is None else report.field(name, self._error._codec)

    def __dir__(self) -> list[str]:
        return list(FIELDS)


def _subclass(name: str, base: type[Error], module: str = "psycopg2") -> type[Error]:
    return type(name, (base,), {"__module__": module})


InterfaceError = _subclass("InterfaceError", Error)
DatabaseError = _subclass("DatabaseError", Error)
DataError = _subclass("DataError", DatabaseError)
IntegrityError = _subclass("IntegrityError", DatabaseError)
InternalError = _subclass("InternalError", DatabaseError)
NotSupportedError = _subclass("NotSupportedError", DatabaseError)
OperationalError = _subclass("OperationalError", DatabaseError)
ProgrammingError = _subclass("ProgrammingError", DatabaseError)
QueryCanceledError = _subclass("QueryCanceledError", OperationalError, "psycopg2.extensions")
TransactionRollbackError = _subclass("TransactionRollbackError", OperationalError, "psycopg2.extensions")

DB_API_EXCEPTIONS: tuple[type[Exception], ...] = (
    Warning,
    Error,
    InterfaceError,
    DatabaseError,
    DataError,
    IntegrityError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
)
# By SQLSTATE, or by its class, which is its first two characters.
_BASES = {
    start: base
    for base, starts in {
        NotSupportedError: "0A",
        DataError: "22",
        IntegrityError: "23",
        TransactionRollbackError: "40",
        QueryCanceledError: "57014",
        ProgrammingError: "20 21 3D 3F 42 44",
        OperationalError: "08 26 27 28 34 53 54 55 57 58 HV",
        InternalError: "24 25 2B 2D 2F 38 39 3B F0 P0 XX",
    }.items()
    for start in starts.split()
}
# Their conditions have the name of another.
_SUFFIXES = {"38002": "Ext", "38003": "Ext", "38004": "Ext", "39004": "Ext", "XX000": "_"}
_SUCCESS_AND_WARNINGS = ("00", "01")

sqlstate_errors: dict[str, type[Error]] = {}


def _base_for(sqlstate: str) -> type[Error]:
    return _BASES.get(sqlstate) or _BASES.get(sqlstate[:2], DatabaseError)


def fill(errors: ModuleType, errorcodes: ModuleType) -> None:
    """Gives `psycopg2.errors` its classes, from the constants of `psycopg2.errorcodes`."""
    for constant, sqlstate in vars(errorcodes).items():
        if constant.isupper() and len(sqlstate) == 5 and not sqlstate.startswith(_SUCCESS_AND_WARNINGS):
            name = constant.title().replace("_", "") + _SUFFIXES.get(sqlstate, "")
            sqlstate_errors[sqlstate] = _subclass(name, _base_for(sqlstate), errors.__name__)
    for exception in (*DB_API_EXCEPTIONS, QueryCanceledError, TransactionRollbackError, *sqlstate_errors.values()):
        setattr(errors, exception.__name__, exception)


def from_report(report: Report, codec: str, cursor: object) -> Error:
    sqlstate = report.field("sqlstate") or ""
    error = (sqlstate_errors.get(sqlstate) or _base_for(sqlstate))(report.text(codec, with_severity=False))
    error.pgcode = sqlstate or None
    error.pgerror = report.text(codec)
    error._cursor = cursor
    error._report = report
    error._codec = codec
    return error


def not_supported(what: str) -> Error:
    cause = unsupported(what)
    error = NotSupportedError(str(cause))
    error.__cause__ = cause
    return error
