"""Turns the server's messages into results. It does no I/O."""

import struct
from collections import deque
from collections.abc import Callable
from enum import Enum, auto

from _stepbox.postgres.errors import ConnectionFailure, Report
from _stepbox.postgres.messages import MAX_MESSAGE_BYTES
from _stepbox.postgres.results import Column, Copy, Notification, Result, Row, Status

_HEADER = struct.Struct("!BI").unpack_from
_LENGTH = struct.Struct("!i").unpack_from
_COLUMN = struct.Struct("!IhIhih")
_DATA_ROW = ord("D")
_NULL_BYTE = 0xFF
_MALFORMED = "lost synchronization with server: it has sent a malformed or unexpected message"


class Command(Enum):
    """What the client has sent, which decides the message that ends the reply."""

    QUERY = auto()
    EXECUTE = auto()
    PREPARE = auto()
    DESCRIBE = auto()
    CLOSE = auto()
    # The Sync after a single command, and the one that a user puts in a pipeline.
    END = auto()
    SYNC = auto()


def _short_row(fields: bytes, columns: range) -> Row:
    """In a row of under 255 bytes, the last byte of each length says all, and is much cheaper to read."""
    row: Row = []
    end = 0
    for _ in columns:
        length = fields[end + 3]
        end += 4
        row.append(None if length == _NULL_BYTE else fields[end : (end := end + length)])
    if end != len(fields):
        raise ValueError
    return row


def _long_row(fields: bytes, columns: range) -> Row:
    row: Row = []
    end = 0
    for _ in columns:
        (length,) = _LENGTH(fields, end)
        end += 4
        row.append(None if length < 0 else fields[end : (end := end + length)])
    if end != len(fields):
        raise ValueError
    return row


class Replies:
    def __init__(self) -> None:
        # Commands whose replies are not complete, each with its statement.
        self.awaited: deque[tuple[Command, bytes]] = deque()
        # `None` follows the last result of each command.
        self.results: deque[Result | None] = deque()
        self.notices: deque[Report] = deque()
        self.notifications: deque[Notification] = deque()
        self.parameters: dict[str, str] = {}
        self.cancel_key = b""
        # `I` when idle, `T` in a transaction, and `E` in one that has failed.
        self.transaction = b"I"
        self.in_pipeline = False
        self._is_pipeline_aborted = False
        # Hands out the present command's rows in results of this status and size.
        self.batching: tuple[Status, int] | None = None
        self._current: Result | None = None
        self._copy: Copy | None = None

    def expect(self, command: Command, sql: bytes = b"") -> None:
        self.awaited.append((command, sql))
        self._skip_aborted()

    def read(self, unread: bytearray) -> None:
        """Removes the complete messages from `unread`, and acts on them."""
        # A long message is not copied each time that a part of it arrives.
        if len(unread) < 5 or len(unread) <= _HEADER(unread)[1] <= MAX_MESSAGE_BYTES:
            return
        try:
            del unread[: self._read(bytes(unread))]
        except LookupError, ValueError, struct.error:
            raise ConnectionFailure(_MALFORMED) from None

    def _read(self, data: bytes) -> int:
        start = 0
        size = len(data)
        while start + 5 <= size:
            kind, length = _HEADER(data, start)
            if not 4 <= length <= MAX_MESSAGE_BYTES:
                raise ValueError
            end = start + 1 + length
            if end > size:
                break
            if kind == _DATA_ROW:
                start = self._read_rows(data, start)
            else:
                _HANDLERS[chr(kind)](self, data[start + 5 : end])
                start = end
        return start

    def _read_rows(self, data: bytes, start: int) -> int:
        """Reads all the rows that follow each other here, since this is where a large result spends its time."""
        result = self._current
        if result is None:
            raise ValueError
        rows = result.rows
        columns = range(len(result.columns))
        size = len(data)
        while start + 5 <= size and data[start] == _DATA_ROW:
            end = start + 1 + _LENGTH(data, start + 1)[0]
            if end > size:
                break
            if end < start + 7:
                raise ValueError
            fields = data[start + 7 : end]
            rows.append(_short_row(fields, columns) if len(fields) < _NULL_BYTE else _long_row(fields, columns))
            start = end
        self._hand_out_batches(result, is_complete=False)
        return start

    def _hand_out_batches(self, result: Result, *, is_complete: bool) -> None:
        if self.batching is None:
            return
        status, size = self.batching
        count = len(result.rows) if is_complete else len(result.rows) // size * size
        for first in range(0, count, size):
            batch = Result(status, result.columns)
            batch.rows = result.rows[first : first + size]
            self.results.append(batch)
        del result.rows[:count]

    def _is_awaited(self, command: Command) -> bool:
        return self.awaited[0][0] is command

    def _deliver(self, result: Result) -> None:
        self._current = None
        self.results.append(result)
        if self.awaited[0][0] not in (Command.QUERY, Command.END, Command.SYNC):
            self.awaited.popleft()
        if self.in_pipeline:
            self.results.append(None)

    def _skip_aborted(self) -> None:
        """After an error, the server answers nothing up to the next Sync."""
        while self._is_pipeline_aborted and self.awaited and not self._is_awaited(Command.SYNC):
            self._deliver(Result(Status.PIPELINE_ABORTED))

    def _on_row_description(self, body: bytes) -> None:
        columns = []
        start = 2
        while start < len(body):
            end = body.index(0, start)
            columns.append(Column(body[start:end], *_COLUMN.unpack_from(body, end + 1)))
            start = end + 1 + _COLUMN.size
        if self._is_awaited(Command.DESCRIBE):
            result = self._current or Result(Status.COMMAND_OK)
            result.columns = columns
            self._deliver(result)
        else:
            self._current = Result(Status.TUPLES_OK, columns)

    def _on_parameter_description(self, body: bytes) -> None:
        self._current = Result(Status.COMMAND_OK)
        self._current.parameter_types = struct.unpack(f"!{int.from_bytes(body[:2])}I", body[2:])

    def _acknowledge(self, command: Command) -> None:
        if self._is_awaited(command):
            self._deliver(self._current or Result(Status.COMMAND_OK))

    def _on_command_complete(self, body: bytes) -> None:
        result = self._current or Result(Status.COMMAND_OK)
        result.tag = body[:-1]
        self._hand_out_batches(result, is_complete=True)
        self._deliver(result)

    def _on_error(self, body: bytes) -> None:
        self._end_copy()
        if not self.awaited:
            self.notices.append(Report(body))
            return
        self._deliver(Result(Status.FATAL_ERROR, report=Report(body, self.awaited[0][1])))
        self._is_pipeline_aborted = self.in_pipeline
        self._skip_aborted()

    def _on_ready(self, body: bytes) -> None:
        command, _ = self.awaited.popleft()
        if body not in (b"I", b"T", b"E") or command not in (Command.QUERY, Command.END, Command.SYNC):
            raise ValueError
        self.transaction = body
        self.batching = None
        self._is_pipeline_aborted = False
        self.results.append(Result(Status.PIPELINE_SYNC) if command is Command.SYNC else None)

    def _start_copy(self, status: Status, body: bytes) -> None:
        columns = [Column(b"", 0, 0, 0, 0, 0, body[0])] * int.from_bytes(body[1:3])
        self._copy = Copy(status, columns, is_binary=bool(body[0]))
        self.results.append(self._copy)

    def _on_copy_data(self, body: bytes) -> None:
        if self._copy is None:
            raise ValueError
        self._copy.data.append(body)

    def _end_copy(self) -> None:
        if self._copy is not None:
            self._copy.is_over = True
            self._copy = None

    def _on_parameter(self, body: bytes) -> None:
        name, value, _ = body.decode(errors="surrogateescape").split("\0")
        self.parameters[name] = value

    def _on_cancel_key(self, body: bytes) -> None:
        self.cancel_key = body

    def _on_notification(self, body: bytes) -> None:
        channel, payload, _ = body[4:].split(b"\0")
        self.notifications.append(Notification(channel, int.from_bytes(body[:4]), payload))


_HANDLERS: dict[str, Callable[[Replies, bytes], None]] = {
    "1": lambda replies, _: replies._acknowledge(Command.PREPARE),
    "2": lambda _replies, _: None,
    "3": lambda replies, _: replies._acknowledge(Command.CLOSE),
    "A": Replies._on_notification,
    "C": Replies._on_command_complete,
    "E": Replies._on_error,
    "G": lambda replies, body: replies._start_copy(Status.COPY_IN, body),
    "H": lambda replies, body: replies._start_copy(Status.COPY_OUT, body),
    "I": lambda replies, _: replies._deliver(Result(Status.EMPTY_QUERY)),
    "K": Replies._on_cancel_key,
    "N": lambda replies, body: replies.notices.append(Report(body, is_error=False)),
    "S": Replies._on_parameter,
    "T": Replies._on_row_description,
    "Z": Replies._on_ready,
    "c": lambda replies, _: replies._end_copy(),
    "d": Replies._on_copy_data,
    "n": lambda replies, _: replies._acknowledge(Command.DESCRIBE),
    "t": Replies._on_parameter_description,
}
