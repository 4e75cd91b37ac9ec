"""A session with a server."""

import re
from collections.abc import Buffer, Callable, Sequence
from contextlib import suppress

from _stepbox.postgres import messages
from _stepbox.postgres.errors import ConnectionFailure, Report, ServerError, UsageError
from _stepbox.postgres.replies import Command, Replies
from _stepbox.postgres.results import Copy, Result, Status
from _stepbox.postgres.stream import Stream

# The version of libpq whose features the drivers may expect.
LIBPQ_VERSION = 170000
# COPY gathers this much before it sends.
COPY_BUFFER_BYTES = 1 << 16
_IDLE, _ACTIVE, _IN_TRANSACTION, _IN_ERROR, _UNKNOWN = range(5)
_TRANSACTION_STATUSES = {b"I": _IDLE, b"T": _IN_TRANSACTION, b"E": _IN_ERROR}
_VERSION = re.compile(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?")


class Connection:
    """`query` and `execute` wait for their results. The rest lets a driver decide when to wait."""

    def __init__(self, stream: Stream, settings: dict[str, str], *, used_password: bool) -> None:
        self.stream = stream
        self.settings = settings
        self.used_password = used_password
        self.replies = Replies()
        self.parameters = self.replies.parameters
        self.is_closed = False
        self.on_notice: Callable[[Report], None] | None = None
        # The COPY that `next_result` has handed out, until its data has ended.
        self.copy: Copy | None = None
        self._is_extended = False

    def query(self, sql: bytes) -> list[Result]:
        """Runs statements without parameters. Raises `ServerError` if one fails."""
        self.send(Command.QUERY, messages.query(sql), sql)
        return self.checked_results()

    def execute(self, sql: bytes, values: Sequence[Buffer | None] = (), types: Sequence[int] = ()) -> Result:
        """Runs one statement, with `values` as text. The server infers a type that is 0 or left out."""
        self.send(Command.EXECUTE, messages.parse(b"", sql, types) + messages.execute(b"", values, (), ()), sql)
        return self.checked_results()[0]

    def checked_results(self) -> list[Result]:
        """Waits for all the results of a command, and raises its error."""
        results = []
        try:
            while (result := self.next_result()) is not None:
                if isinstance(result, Copy):
                    self.abandon_copy(b"COPY cannot be used here")
                results.append(result)
        except ConnectionFailure:
            # A server that ends the session says why.
            if not any(result.report for result in results):
                raise
        for result in results:
            if result.report is not None:
                raise ServerError(result.report)
        if any(isinstance(result, Copy) for result in results):
            raise UsageError("COPY cannot be used here")
        return results

    def send(self, command: Command, data: bytes, sql: bytes = b"") -> None:
        """Queues a command's messages. They leave when the connection is next flushed or waited on."""
        replies = self.replies
        if self.is_closed:
            raise ConnectionFailure("no connection to the server")
        if replies.in_pipeline and command is Command.QUERY:
            raise UsageError("a simple query is not allowed in pipeline mode")
        if not replies.in_pipeline and self.is_active:
            raise UsageError("another command is already in progress")
        self.stream.unsent += data
        replies.expect(command, sql)
        self._is_extended = command is not Command.QUERY
        if self._is_extended and not replies.in_pipeline:
            self.stream.unsent += messages.SYNC
            replies.expect(Command.END)

    @property
    def is_active(self) -> bool:
        """Whether a command has results that were not taken yet."""
        return bool(self.replies.awaited or self.replies.results)

    @property
    def is_busy(self) -> bool:
        """Whether `next_result` would wait."""
        return bool(self.replies.awaited) and not self.replies.results and self.copy is None and not self.is_closed

    def next_result(self) -> Result | None:
        """The next result, or `None` after the last one of a command."""
        if self.copy is not None:
            return self.copy
        while self.replies.awaited and not self.replies.results:
            self.transfer(self.stream.receive)
        result = self.replies.results.popleft() if self.replies.results else None
        if isinstance(result, Copy):
            self.copy = result
        return result

    def transfer[T](self, operation: Callable[[], T]) -> T:
        """Calls a method of the stream, and reads what that has received. A failure closes the connection."""
        if self.is_closed:
            raise ConnectionFailure("no connection to the server")
        try:
            outcome = operation()
            self.replies.read(self.stream.unread)
        except ConnectionFailure:
            self._drop()
            raise
        except OSError as error:
            self._drop()
            raise ConnectionFailure(f"the connection to the server was lost: {error}") from error
        while self.replies.notices:
            notice = self.replies.notices.popleft()
            if self.on_notice is not None:
                self.on_notice(notice)
        return outcome

    def _copy_of(self, status: Status) -> Copy:
        if self.copy is None or self.copy.status is not status:
            raise UsageError("no COPY in progress")
        return self.copy

    def write_copy(self, data: Buffer) -> None:
        """Queues data for COPY FROM STDIN. After an error the server would ignore it."""
        if not self._copy_of(Status.COPY_IN).is_over:
            self.stream.unsent += messages.message(b"d", bytes(data))

    def end_copy(self, failure: bytes | None = None) -> None:
        self._copy_of(Status.COPY_IN)
        self.copy = None
        self.stream.unsent += messages.COPY_DONE if failure is None else messages.copy_fail(failure)
        # The server has ignored the Sync that came with the statement.
        if self._is_extended:
            self.stream.unsent += messages.SYNC

    def read_copy(self, *, wait: bool = True) -> bytes | None:
        """The next row of COPY TO STDOUT, or `None` after the last. It is empty if `wait` is off and there is none."""
        copy = self._copy_of(Status.COPY_OUT)
        while not copy.data:
            if copy.is_over:
                self.copy = None
                return None
            if not wait:
                return b""
            self.transfer(self.stream.receive)
        return copy.data.popleft()

    def abandon_copy(self, reason: bytes) -> None:
        if self.copy is not None and self.copy.status is Status.COPY_IN:
            self.end_copy(reason)
        while self.copy is not None:
            self.read_copy()

    @property
    def transaction_status(self) -> int:
        """Numbered as in libpq."""
        if self.is_closed:
            return _UNKNOWN
        return _ACTIVE if self.is_active else _TRANSACTION_STATUSES[self.replies.transaction]

    @property
    def backend_pid(self) -> int:
        return int.from_bytes(self.replies.cancel_key[:4])

    @property
    def server_version(self) -> int:
        """Such as 170002 for 17.2, and 90624 for 9.6.24."""
        version = _VERSION.match(self.parameters.get("server_version", ""))
        major, minor, patch = map(int, version.groups("0")) if version else (0, 0, 0)
        return major * 10000 + (minor if major >= 10 else minor * 100 + patch)

    def cancel(self, timeout: float = 30) -> None:
        """Asks the server to stop the present statement, over a second connection."""
        try:
            stream = Stream(self.stream.server, timeout)
            try:
                if self.stream.tls is not None and not stream.start_tls():
                    raise OSError("the server has refused TLS")
                stream.unsent += messages.cancel(self.replies.cancel_key)
                stream.send()
                # The server hangs up once it has acted.
                with suppress(ConnectionFailure, ConnectionError):
                    stream.receive()
            finally:
                stream.close()
        except OSError as error:
            raise ConnectionFailure(f"could not send the cancel request: {error}") from error

    def close(self) -> None:
        if not self.is_closed:
            self.stream.unsent += messages.TERMINATE
            with suppress(OSError):
                self.stream.send_now()
            self._drop()

    def _drop(self) -> None:
        self.is_closed = True
        self.copy = None
        self.stream.close()
