"""What a statement gives."""

from collections import deque
from enum import IntEnum
from typing import NamedTuple

from _stepbox.postgres.errors import Report

type Row = list[bytes | None]

_COUNTED_COMMANDS = (b"INSERT", b"UPDATE", b"DELETE", b"MERGE", b"SELECT", b"MOVE", b"FETCH", b"COPY")


class Status(IntEnum):
    """Numbered as in libpq."""

    EMPTY_QUERY = 0
    COMMAND_OK = 1
    TUPLES_OK = 2
    COPY_OUT = 3
    COPY_IN = 4
    NONFATAL_ERROR = 6
    FATAL_ERROR = 7
    SINGLE_TUPLE = 9
    PIPELINE_SYNC = 10
    PIPELINE_ABORTED = 11
    TUPLES_CHUNK = 12


class Column(NamedTuple):
    name: bytes
    table_oid: int
    table_column: int
    type_oid: int
    size: int
    modifier: int
    format: int


class Notification(NamedTuple):
    channel: bytes
    pid: int
    payload: bytes


class Result:
    def __init__(self, status: Status, columns: list[Column] | None = None, report: Report | None = None) -> None:
        self.status = status
        self.columns = columns or []
        self.rows: list[Row] = []
        # Such as `INSERT 0 3`.
        self.tag = b""
        self.report = report
        self.parameter_types: tuple[int, ...] = ()

    @property
    def row_count(self) -> int | None:
        """The rows that the statement has returned or changed, if it is of a kind that tells."""
        words = self.tag.split()
        return int(words[-1]) if words and words[0] in _COUNTED_COMMANDS and words[-1].isdigit() else None

    @property
    def inserted_oid(self) -> int:
        words = self.tag.split()
        return int(words[1]) if len(words) == 3 and words[0] == b"INSERT" and words[1].isdigit() else 0


class Copy(Result):
    """A COPY that is under way. The statement's own result follows it."""

    def __init__(self, status: Status, columns: list[Column], *, is_binary: bool) -> None:
        super().__init__(status, columns)
        self.is_binary = is_binary
        # The rows that the server has sent and nobody has taken.
        self.data: deque[bytes] = deque()
        self.is_over = False
