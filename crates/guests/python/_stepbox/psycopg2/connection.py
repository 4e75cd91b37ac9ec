"""psycopg2's connection."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Self

from _stepbox import postgres
from _stepbox.postgres import parse_conninfo
from _stepbox.psycopg2 import encodings
from _stepbox.psycopg2.casters import Caster
from _stepbox.psycopg2.characteristics import Characteristics, parse_level, parse_switch
from _stepbox.psycopg2.cursor import cursor
from _stepbox.psycopg2.exceptions import DB_API_EXCEPTIONS, ProgrammingError, not_supported
from _stepbox.psycopg2.info import PROTOCOL_VERSION, ConnectionInfo
from _stepbox.psycopg2.session import READY, Session
from _stepbox.psycopg2.two_phase import TwoPhaseMethods

_POLL_OK = 0
_LEVEL_AUTOCOMMIT = 0


def parse_dsn(dsn: str | bytes) -> dict[str, str]:
    if not isinstance(dsn, str | bytes):
        raise TypeError(f"Expected bytes or unicode string, got {type(dsn).__name__} instead")
    try:
        return parse_conninfo(dsn.decode() if isinstance(dsn, bytes) else dsn)
    except ValueError as error:
        raise ProgrammingError(f"invalid dsn: {error}\n") from None


def _without_password(dsn: str, settings: dict[str, str]) -> str:
    if "password" not in settings:
        return dsn
    return str(import_module("psycopg2.extensions").make_dsn(**settings | {"password": "xxx"}))


def _shared(name: str, *, is_writable: bool = False) -> property:
    """An attribute that the session holds."""
    setter = (lambda self, value: setattr(self._session, name, value)) if is_writable else None
    return property(lambda self: getattr(self._session, name), setter)


def _characteristic(name: str, parse: Callable[[object], object]) -> property:
    def change(self: connection, value: object) -> None:
        self._session.require_idle("set_session")
        self._session.configure(self.autocommit, **{name: parse(value)})

    return property(lambda self: getattr(self._session.characteristics, name), change)


class connection(TwoPhaseMethods):
    __module__ = "psycopg2.extensions"
    async_ = 0
    protocol_version = PROTOCOL_VERSION
    pgconn_ptr = None
    cursor_factory: Any = None
    status = _shared("status")
    encoding = _shared("encoding")
    notices = _shared("notices", is_writable=True)
    notifies = _shared("notifies", is_writable=True)
    isolation_level = _characteristic("isolation_level", parse_level)
    readonly = _characteristic("readonly", parse_switch)
    deferrable = _characteristic("deferrable", parse_switch)

    def __init__(self, dsn: str, async_: object = False, **aliases: object) -> None:
        if async_ or aliases.pop("async", False):
            raise not_supported("psycopg2's asynchronous mode")
        if aliases:
            raise TypeError(f"connection() got an unexpected keyword argument {next(iter(aliases))!r}")
        settings = parse_dsn(dsn)
        self.dsn = _without_password(dsn, settings)
        self.string_types: dict[int, Caster] = {}
        self.binary_types: dict[int, Caster] = {}
        self._session = Session(settings)

    def __repr__(self) -> str:
        return f"<connection object at {id(self):#x}; dsn: {getattr(self, 'dsn', '')!r}, closed: {self.closed}>"

    def __enter__(self) -> Self:
        self._session.require_open()
        if self._session.is_in_with_block:
            raise ProgrammingError("the connection cannot be re-entered recursively")
        self._session.is_in_with_block = True
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._session.is_in_with_block = False
        if kind is None:
            self.commit()
        # On a lost connection, this would only hide the error that says why.
        elif not self.closed:
            self.rollback()

    @property
    def closed(self) -> int:
        """0 while it is open, 1 after `close`, and 2 once it is lost."""
        if not hasattr(self, "_session") or self._session.is_closed_by_user:
            return 1
        return 2 if self._session.client.is_closed else 0

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.is_closed_by_user = True
            self._session.client.close()

    def cursor(
        self, name: str | None = None, cursor_factory: Any = None, withhold: object = False, scrollable: object = None
    ) -> Any:
        self._session.require_open()
        made = (cursor_factory or self.cursor_factory or cursor)(self, name)
        if not isinstance(made, cursor):
            raise TypeError("cursor factory must be subclass of psycopg2.extensions.cursor")
        made.withhold = withhold
        made.scrollable = scrollable
        return made

    def commit(self) -> None:
        self.__end("commit")

    def rollback(self) -> None:
        self.__end("rollback")

    def __end(self, action: str) -> None:
        self._session.require_open()
        if self._session.xid is not None:
            raise ProgrammingError(f"{action} cannot be used during a two-phase transaction")
        self._session.end(action.upper().encode())

    @property
    def autocommit(self) -> bool:
        return self._session.autocommit

    @autocommit.setter
    def autocommit(self, value: object) -> None:
        self._session.require_idle("set_session")
        self._session.configure(bool(value))

    def set_session(
        self,
        isolation_level: object = None,
        readonly: object = None,
        deferrable: object = None,
        autocommit: object = None,
    ) -> None:
        session = self._session
        session.require_idle("set_session")
        given = [
            ("isolation_level", isolation_level, parse_level),
            ("readonly", readonly, parse_switch),
            ("deferrable", deferrable, parse_switch),
        ]
        changes = {name: parse(value) for name, value, parse in given if value is not None}
        session.configure(session.autocommit if autocommit is None else bool(autocommit), **changes)

    def set_isolation_level(self, level: int | None) -> None:
        session = self._session
        session.require_open()
        session.require_unprepared("set_isolation_level")
        changes = {} if level == _LEVEL_AUTOCOMMIT else {"isolation_level": parse_level(level)}
        session.end(b"ROLLBACK")
        session.configure(level == _LEVEL_AUTOCOMMIT, **changes)

    def set_client_encoding(self, encoding: str) -> None:
        session = self._session
        session.require_open()
        session.require_unprepared("set_client_encoding")
        name = encodings.normalized(encoding)
        if name != session.encoding:
            session.end(b"ROLLBACK")
            session.run(b"SET client_encoding = " + session.literal(name))
            session.adopt_encoding()

    def reset(self) -> None:
        session = self._session
        session.require_open()
        session.end(b"ROLLBACK")
        session.run(b"DISCARD ALL")
        session.status = READY
        session.autocommit = False
        session.characteristics = Characteristics()
        session.adopt_encoding()
        session.require_iso_dates()
        session.xid = None

    def cancel(self) -> None:
        self._session.require_open()
        self._session.require_unprepared("cancel")
        self._session.call(self._session.client.cancel)

    def poll(self) -> int:
        """Takes the notifications that have arrived."""
        client = self.__open_client()
        self._session.call(lambda: client.transfer(client.stream.receive_now))
        return _POLL_OK

    def __open_client(self) -> postgres.Connection:
        self._session.require_open()
        return self._session.client

    @property
    def info(self) -> ConnectionInfo:
        return ConnectionInfo(self)

    @property
    def server_version(self) -> int:
        return self._session.client.server_version

    def fileno(self) -> int:
        return self.__open_client().stream.socket.fileno()

    def get_backend_pid(self) -> int:
        return self.__open_client().backend_pid

    def get_dsn_parameters(self) -> dict[str, str]:
        self._session.require_open()
        return ConnectionInfo(self).dsn_parameters

    def get_parameter_status(self, name: str) -> str | None:
        return self.__open_client().parameters.get(name)

    def get_transaction_status(self) -> int:
        return self._session.client.transaction_status

    def isexecuting(self) -> bool:
        return False

    def lobject(self, *_arguments: object, **_keywords: object) -> None:
        raise not_supported("psycopg2's lobject, unlike SQL's lo_get and lo_from_bytea,")


setattr(connection, "async", 0)
for _exception in DB_API_EXCEPTIONS:
    setattr(connection, _exception.__name__, _exception)
