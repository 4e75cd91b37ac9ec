"""Two-phase transactions."""

import re
from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from typing import Self

from _stepbox.psycopg2.cursor import cursor
from _stepbox.psycopg2.exceptions import ProgrammingError
from _stepbox.psycopg2.session import BEGIN, PREPARED, READY, Session

_XA_ID = re.compile(r"(\d+)_([^_]*)_([^_]*)")
_MAX_PART_LENGTH = 64


class Xid:
    """XA's triple. For a transaction that another program has named freely, only `gtrid` is set."""

    __module__ = "psycopg2.extensions"
    prepared = owner = database = None

    def __init__(self, format_id: int, gtrid: str, bqual: str) -> None:
        if not 0 <= format_id < 1 << 31:
            raise ValueError("format_id must be a non-negative 32-bit integer")
        for name, part in (("gtrid", gtrid), ("bqual", bqual)):
            if len(part) > _MAX_PART_LENGTH:
                raise ValueError(f"{name} must be a string no longer than {_MAX_PART_LENGTH} characters")
            if not (part.isascii() and part.isprintable()):
                raise ValueError(f"{name} must contain only printable characters")
        self.format_id: int | None = format_id
        self.gtrid = gtrid
        self.bqual: str | None = bqual

    @classmethod
    def from_string(cls, text: str) -> Self:
        if not isinstance(text, str):
            raise TypeError("not a valid transaction id")
        if parts := _XA_ID.fullmatch(text):
            with suppress(ValueError):
                return cls(int(parts[1]), a2b_base64(parts[2]).decode(), a2b_base64(parts[3]).decode())
        xid = cls(0, "", "")
        xid.format_id = xid.bqual = None
        xid.gtrid = text
        return xid

    def __len__(self) -> int:
        return 3

    def __getitem__(self, index: int) -> int | str | None:
        return (self.format_id, self.gtrid, self.bqual)[index]

    def __str__(self) -> str:
        """The name that the server knows it by, as JDBC's driver writes it too."""
        if self.bqual is None:
            return self.gtrid
        gtrid, bqual = (b2a_base64(part.encode(), newline=False).decode() for part in (self.gtrid, self.bqual))
        return f"{self.format_id}_{gtrid}_{bqual}"

    def __repr__(self) -> str:
        if self.bqual is None:
            return f"<Xid: {self.gtrid!r} (unparsed)>"
        return f"<Xid: ({self.format_id!r}, {self.gtrid!r}, {self.bqual!r})>"


def _as_xid(value: Xid | str) -> Xid:
    return value if isinstance(value, Xid) else Xid.from_string(value)


class TwoPhaseMethods:
    """The part of a connection that the DB-API has for them."""

    _session: Session

    def xid(self, format_id: int, gtrid: str, bqual: str) -> Xid:
        return Xid(format_id, gtrid, bqual)

    def tpc_begin(self, xid: Xid | str) -> None:
        session = self._session
        session.require_idle("tpc_begin")
        if session.autocommit:
            raise ProgrammingError("tpc_begin can't be called in autocommit mode")
        name = str(_as_xid(xid))
        session.begin()
        session.xid = name

    def tpc_prepare(self) -> None:
        session = self._session
        session.require_open()
        session.require_unprepared("tpc_prepare")
        if session.xid is None:
            raise ProgrammingError("prepare must be called inside a two-phase transaction")
        session.run(b"PREPARE TRANSACTION " + session.literal(session.xid))
        session.status = PREPARED

    def tpc_commit(self, xid: Xid | str | None = None) -> None:
        self.__end_two_phase(b"COMMIT", xid)

    def tpc_rollback(self, xid: Xid | str | None = None) -> None:
        self.__end_two_phase(b"ROLLBACK", xid)

    def __end_two_phase(self, verb: bytes, recovered: Xid | str | None) -> None:
        session = self._session
        session.require_open()
        if recovered is not None:
            session.require_idle("tpc_commit/tpc_rollback with a xid")
        elif session.xid is None:
            raise ProgrammingError("tpc_commit/tpc_rollback with no xid must be called in a two-phase transaction")
        if session.status == BEGIN:
            session.end(verb)
        else:
            session.run(b"%b PREPARED %b" % (verb, session.literal(str(recovered or session.xid))))
            session.status = READY
        session.xid = None

    def tpc_recover(self) -> list[Xid]:
        session = self._session
        was_ready = session.status == READY
        with cursor(self) as listing:
            listing.execute("SELECT gid, prepared, owner, database FROM pg_catalog.pg_prepared_xacts")
            found = listing.fetchall()
        if was_ready:
            session.end(b"ROLLBACK")
        xids = []
        for name, *details in found:
            xid = Xid.from_string(name)
            xid.prepared, xid.owner, xid.database = details
            xids.append(xid)
        return xids
