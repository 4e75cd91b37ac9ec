"""psycopg2's cursor. Its methods do not call each other, since a subclass may override any of them."""

from collections.abc import Iterable
from datetime import timezone
from typing import Any, Self

from _stepbox.postgres import Status
from _stepbox.postgres.results import Row
from _stepbox.psycopg2 import copy, placeholders, rows
from _stepbox.psycopg2.casters import Caster, caster_for
from _stepbox.psycopg2.exceptions import InterfaceError, NotSupportedError, ProgrammingError
from _stepbox.psycopg2.session import session_of

_SCROLL_OPTIONS = {None: b"", True: b"SCROLL ", False: b"NO SCROLL "}
_CHUNK_BYTES = 8192


class cursor:
    __module__ = "psycopg2.extensions"
    # Defaults, so that a subclass may set these before or without calling `__init__`.
    arraysize = 1
    itersize = 2000
    row_factory: Any = None
    tzinfo_factory: Any = timezone
    description: tuple[rows.Column, ...] | None = None
    rowcount = -1
    rownumber = 0
    lastrowid = 0
    query: bytes | None = None
    statusmessage: str | None = None
    binary_types = typecaster = pgresult_ptr = None
    __is_closed = False
    __withhold = False
    __scrollable: bool | None = None

    def __init__(self, conn: Any, name: str | None = None) -> None:
        self._session = session_of(conn)
        self.connection = conn
        self.name = name
        self.string_types: dict[int, Caster] = {}
        self.__quoted_name = None if name is None else self._session.identifier(name)
        self.__transaction = self._session.transactions
        self.__rows: list[Row] = []
        self.__casters: list[Caster] = []

    def __repr__(self) -> str:
        return f"<cursor object at {id(self):#x}; closed: {self.__is_closed:d}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        return self.__is_closed or self._session.client.is_closed

    @property
    def withhold(self) -> bool:
        return self.__withhold

    @withhold.setter
    def withhold(self, value: object) -> None:
        if value and self.name is None:
            raise ProgrammingError("trying to set .withhold on unnamed cursor")
        self.__withhold = bool(value)

    @property
    def scrollable(self) -> bool | None:
        return self.__scrollable

    @scrollable.setter
    def scrollable(self, value: object) -> None:
        if value is not None and self.name is None:
            raise ProgrammingError("trying to set .scrollable on unnamed cursor")
        self.__scrollable = None if value is None else bool(value)

    def close(self) -> None:
        if not self.closed and self.__quoted_name is not None and self.__is_open_on_server():
            self._session.run(b"CLOSE " + self.__quoted_name, self)
        self.__is_closed = True
        self.__rows = []

    def __is_open_on_server(self) -> bool:
        session = self._session
        if session.client.replies.transaction == b"E":
            return False
        # It may stand for a cursor that a function has opened.
        if self.query is None:
            name = session.literal(self.name or "")
            return bool(session.run(b"SELECT 1 FROM pg_catalog.pg_cursors WHERE name = " + name, self).rows)
        self.__require_usable("close")
        return True

    def __require_usable(self, action: str) -> None:
        if not hasattr(self, "_session"):
            raise InterfaceError("the cursor has no connection")
        if self.closed:
            raise InterfaceError("cursor already closed")
        if self.name is not None and not self.__withhold and self.__transaction != self._session.transactions:
            raise ProgrammingError("named cursor isn't valid anymore")
        self._session.require_unprepared(action)

    def mogrify(self, query: Any, vars: Any = None) -> bytes:
        return self.__merged(query, vars)

    def __merged(self, query: Any, values: Any) -> bytes:
        if not isinstance(query, str | bytes):
            if not hasattr(query, "as_string"):
                raise TypeError(f"argument 1 must be a string or unicode object: got {type(query).__name__} instead")
            query = query.as_string(self.connection)
        if not query:
            raise ProgrammingError("can't execute an empty query")
        sql = self._session.encoded(query)
        return sql if values is None else placeholders.merged(sql, values, self.connection, self._session.codec)

    def execute(self, query: Any, vars: Any = None) -> None:
        self.__execute(query, vars)

    def __execute(self, query: Any, values: Any) -> None:
        self.__require_usable("execute")
        sql = self.__merged(query, values)
        if self.__quoted_name is not None:
            if self.query is not None:
                raise ProgrammingError("can't call .execute() on named cursors more than once")
            if self._session.autocommit and not self.__withhold:
                raise ProgrammingError("can't use a named cursor outside of transactions")
            scroll = _SCROLL_OPTIONS[self.__scrollable]
            hold = b"WITH" if self.__withhold else b"WITHOUT"
            sql = b"DECLARE %b %bCURSOR %b HOLD FOR %b" % (self.__quoted_name, scroll, hold, sql)
        self.query = sql
        self.__run(sql)

    def __run(self, sql: bytes, file: Any = None, size: int = _CHUNK_BYTES, *, begins: bool = True) -> None:
        session = self._session
        self.description = self.statusmessage = None
        self.rowcount = -1
        self.rownumber = 0
        self.__rows = []
        if begins:
            session.begin()
        result = copy.finished(session, session.run(sql, self), self, file, size)
        if result.status is Status.EMPTY_QUERY:
            raise ProgrammingError("can't execute an empty query")
        self.statusmessage = result.tag.decode(session.codec)
        self.lastrowid = result.inserted_oid
        if result.status is Status.TUPLES_OK:
            self.description = tuple([rows.described(column, session.codec) for column in result.columns])
            self.rowcount = len(result.rows)
            self.__rows = result.rows
            self.__casters = [
                caster_for(column.type_oid, self, is_binary=column.format == 1) for column in result.columns
            ]
        elif (count := result.row_count) is not None:
            self.rowcount = count

    def executemany(self, query: Any, vars_list: Iterable[Any]) -> None:
        self.__require_usable("executemany")
        if self.name is not None:
            raise ProgrammingError("can't call .executemany() on named cursors")
        total = 0
        for values in vars_list:
            self.__execute(query, values)
            total = -1 if -1 in (total, self.rowcount) else total + self.rowcount
        self.description = None
        self.rowcount = total

    def callproc(self, procname: str, parameters: Any = None) -> Any:
        if self.name is not None:
            raise ProgrammingError("can't call .callproc() on named cursors")
        session = self._session
        if isinstance(parameters, dict):
            if not all(isinstance(name, str | bytes) for name in parameters):
                raise TypeError("the names of parameters must be strings")
            slots = [session.identifier(name).replace(b"%", b"%%") + b":=%s" for name in parameters]
            values = list(parameters.values())
        else:
            values = [] if parameters is None else list(parameters)
            slots = [b"%s"] * len(values)
        self.__execute(b"SELECT * FROM %b(%b)" % (session.encoded(procname), b",".join(slots)), values or None)
        return None if isinstance(parameters, dict) else parameters

    def fetchone(self) -> Any:
        self.__prepare_fetch("fetchone", b"1")
        return self.__take_one() if self.rownumber < len(self.__rows) else None

    def fetchmany(self, size: int | None = None) -> list[Any]:
        size = self.arraysize if size is None else size
        self.__prepare_fetch("fetchmany", b"%d" % size)
        return self.__take(len(self.__rows) if size < 0 else size)

    def fetchall(self) -> list[Any]:
        self.__prepare_fetch("fetchall", b"ALL")
        return self.__take(len(self.__rows))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self.rownumber >= len(self.__rows) or self.closed:
            self.__prepare_fetch("next", b"%d" % self.itersize)
            if self.rownumber >= len(self.__rows):
                raise StopIteration
        return self.__take_one()

    def __prepare_fetch(self, action: str, count: bytes) -> None:
        if self.__quoted_name is not None:
            self.__require_usable(action)
            self.__run(b"FETCH FORWARD %b FROM %b" % (count, self.__quoted_name), begins=not self.__withhold)
        elif self.closed:
            raise InterfaceError("cursor already closed")
        elif self.description is None:
            raise ProgrammingError("no results to fetch")

    def __take_one(self) -> Any:
        self.rownumber += 1
        values = rows.converted_row(self.__rows[self.rownumber - 1], self.__casters, self)
        return values if self.row_factory is None else self.__made_by_factory(values)

    def __take(self, count: int) -> list[Any]:
        taken = rows.converted(self.__rows[self.rownumber : self.rownumber + count], self.__casters, self)
        self.rownumber += len(taken)
        return taken if self.row_factory is None else list(map(self.__made_by_factory, taken))

    def __made_by_factory(self, values: tuple[object, ...]) -> Any:
        row = self.row_factory(self)
        for index, value in enumerate(values):
            row[index] = value
        return row

    def scroll(self, value: int, mode: str = "relative") -> None:
        self.__require_usable("scroll")
        if mode not in ("relative", "absolute"):
            raise ProgrammingError("scroll mode must be 'relative' or 'absolute'")
        if self.__quoted_name is not None:
            way = b"ABSOLUTE " if mode == "absolute" else b""
            self.__run(b"MOVE %b%d FROM %b" % (way, value, self.__quoted_name), begins=not self.__withhold)
            return
        position = value if mode == "absolute" else self.rownumber + value
        if not 0 <= position < len(self.__rows):
            raise ProgrammingError("scroll destination out of bounds")
        self.rownumber = position

    def copy_from(
        self, file: Any, table: str, sep: str = "\t", null: str = "\\N", size: int = _CHUNK_BYTES, columns: Any = None
    ) -> None:
        if not hasattr(file, "read"):
            raise TypeError("argument 1 must have a .read() method")
        self.__copy(copy.statement(self._session, table, columns, b"FROM stdin", sep, null), file, size)

    def copy_to(self, file: Any, table: str, sep: str = "\t", null: str = "\\N", columns: Any = None) -> None:
        if not hasattr(file, "write"):
            raise TypeError("argument 1 must have a .write() method")
        self.__copy(copy.statement(self._session, table, columns, b"TO stdout", sep, null), file, _CHUNK_BYTES)

    def copy_expert(self, sql: Any, file: Any, size: int = _CHUNK_BYTES) -> None:
        if not hasattr(file, "read") and not hasattr(file, "write"):
            raise TypeError("file must be a readable file-like object for COPY FROM; a writable one for COPY TO.")
        self.__copy(self.__merged(sql, None), file, size)

    def __copy(self, sql: bytes, file: Any, size: int) -> None:
        self.__require_usable("copy")
        self.query = sql
        self.__run(sql, file, size)

    def cast(self, oid: int, value: str | bytes | None, /) -> object:
        return caster_for(oid, self)(value, self)

    def nextset(self) -> None:
        raise NotSupportedError("not supported by PostgreSQL")

    def setinputsizes(self, sizes: object) -> None:
        """The DB-API allows this to do nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """The DB-API allows this to do nothing."""
