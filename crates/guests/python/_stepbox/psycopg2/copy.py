"""Moves the data of a COPY between the server and a file."""

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from _stepbox.postgres import Result, Status
from _stepbox.postgres.connection import COPY_BUFFER_BYTES
from _stepbox.postgres.results import Copy
from _stepbox.psycopg2.exceptions import Error, ProgrammingError
from _stepbox.psycopg2.session import Session


def statement(session: Session, table: str, columns: Iterable[str] | None, way: bytes, sep: str, null: str) -> bytes:
    names = b",".join(map(session.identifier, () if columns is None else columns))
    target = session.identifier(table) + (b"(%b)" % names if names else b"")
    return b"COPY %b %b WITH DELIMITER AS %b NULL AS %b" % (target, way, session.literal(sep), session.literal(null))


def finished(session: Session, result: Result, cursor: object, file: Any, size: int) -> Result:
    """Carries out the COPY that `result` may be, and any that follow it. `file` is `None` outside the copy methods."""
    while isinstance(result, Copy):
        is_upload = result.status is Status.COPY_IN
        try:
            if file is None:
                way = "FROM" if is_upload else "TO"
                raise ProgrammingError(f"can't execute COPY {way}: use the copy_{way.lower()}() method instead")
            if is_upload:
                _upload(session, file, size)
            else:
                _download(session, file)
        except BaseException:
            _abandon(session)
            raise
        result = session.last_result(cursor)
    return result


def _upload(session: Session, file: Any, size: int) -> None:
    client = session.client
    while True:
        try:
            data = file.read(size)
            data = data.encode(session.codec) if isinstance(data, str) else bytes(memoryview(data))
        except Exception as error:
            # The server's answer becomes the error that the caller sees.
            client.end_copy(f"error in .read() call: {type(error).__name__} {error}".encode("ascii", "replace"))
            return
        if not data:
            client.end_copy()
            return
        client.write_copy(data)
        if len(client.stream.unsent) >= COPY_BUFFER_BYTES:
            session.call(lambda: client.transfer(client.stream.send))


def _download(session: Session, file: Any) -> None:
    is_text = isinstance(file, io.TextIOBase)
    while (row := session.call(session.client.read_copy)) is not None:
        file.write(row.decode(session.codec) if is_text else row)


def _abandon(session: Session) -> None:
    """Leaves the connection ready for the next statement."""
    client = session.client
    with suppress(Error):
        while client.is_active and not client.is_closed:
            session.call(lambda: client.abandon_copy(b"the client has given up"))
            session.last_result(None)
