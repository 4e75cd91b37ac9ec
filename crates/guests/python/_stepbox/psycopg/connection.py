"""The part of `PGconn` that sends commands and takes their results."""

from collections.abc import Buffer, Callable, Sequence
from typing import Any

from _stepbox import postgres
from _stepbox.errors import unsupported
from _stepbox.postgres import Result, Status, messages, passwords, quoting
from _stepbox.postgres.connection import COPY_BUFFER_BYTES
from _stepbox.postgres.replies import Command
from _stepbox.psycopg.cancel import PGcancel, PGcancelConn
from _stepbox.psycopg.package import errors, misc
from _stepbox.psycopg.result import PGresult
from _stepbox.psycopg.state import ConnectionState

type Values = Sequence[Buffer | None] | None
type Numbers = Sequence[int] | None

_PIPELINE_OFF, _PIPELINE_ON, _PIPELINE_ABORTED = 0, 1, 2


def _waiting(send: Callable[..., None]) -> Callable[..., PGresult]:
    """The method that sends a command as `send` does, and waits for its last result."""

    def run(self: PGconn, *arguments: object, **keywords: object) -> PGresult:
        if self.pipeline_status:
            raise errors.OperationalError("synchronous command execution functions are not allowed in pipeline mode")
        # libpq drops the results that nobody has taken.
        while self.client.copy is None and self.get_result() is not None:
            pass
        send(self, *arguments, **keywords)
        last = PGresult(Result(Status.EMPTY_QUERY))
        while self.client.copy is None and (result := self.get_result()) is not None:
            last = result
        return last

    return run


class PGconn(ConnectionState):
    notice_handler: Callable[[PGresult], None] | None = None
    notify_handler: Callable[[Any], None] | None = None
    nonblocking = 0
    # As of the results that were taken, and not of those that have arrived.
    _is_pipeline_aborted = False

    def call[T](self, action: str, operation: Callable[[postgres.Connection], T]) -> T:
        try:
            return super().call(action, operation)
        finally:
            while self._notices:
                notice = Result(Status.NONFATAL_ERROR, report=self._notices.pop(0))
                if self.notice_handler is not None:
                    self.notice_handler(PGresult(notice))

    def _send(self, command: Command, build: Callable[[], bytes], sql: bytes = b"") -> None:
        self.call("sending query", lambda client: client.send(command, build(), sql))
        # As libpq does. psycopg counts on it where an error comes between sending and flushing.
        if command is Command.SYNC or not self.pipeline_status:
            self.flush()

    def send_query(self, command: bytes) -> None:
        self._send(Command.QUERY, lambda: messages.query(command), command)

    def send_query_params(
        self,
        command: bytes,
        param_values: Values,
        param_types: Numbers = None,
        param_formats: Numbers = None,
        result_format: int = 0,
    ) -> None:
        def build() -> bytes:
            run = messages.execute(b"", param_values or (), param_formats or (), [result_format])
            return messages.parse(b"", command, param_types or ()) + run

        self._send(Command.EXECUTE, build, command)

    def send_prepare(self, name: bytes, command: bytes, param_types: Numbers = None) -> None:
        self._send(Command.PREPARE, lambda: messages.parse(name, command, param_types or ()), command)

    def send_query_prepared(
        self, name: bytes, param_values: Values, param_formats: Numbers = None, result_format: int = 0
    ) -> None:
        self._send(
            Command.EXECUTE, lambda: messages.execute(name, param_values or (), param_formats or (), [result_format])
        )

    def send_describe_prepared(self, name: bytes) -> None:
        self._send(Command.DESCRIBE, lambda: messages.describe(name, is_portal=False))

    def send_describe_portal(self, name: bytes) -> None:
        self._send(Command.DESCRIBE, lambda: messages.describe(name, is_portal=True))

    def send_close_prepared(self, name: bytes) -> None:
        self._send(Command.CLOSE, lambda: messages.close(name, is_portal=False))

    def send_close_portal(self, name: bytes) -> None:
        self._send(Command.CLOSE, lambda: messages.close(name, is_portal=True))

    exec_ = _waiting(send_query)
    exec_params = _waiting(send_query_params)
    prepare = _waiting(send_prepare)
    exec_prepared = _waiting(send_query_prepared)
    describe_prepared = _waiting(send_describe_prepared)
    describe_portal = _waiting(send_describe_portal)
    close_prepared = _waiting(send_close_prepared)
    close_portal = _waiting(send_close_portal)

    def flush(self) -> int:
        """Returns 1 if some data is left."""
        stream = self.client.stream
        if not self.nonblocking:
            self.call("flushing", lambda client: client.transfer(stream.send))
        elif stream.unsent:
            self.call("flushing", lambda client: client.transfer(stream.send_now))
        return int(bool(stream.unsent))

    def consume_input(self) -> None:
        self.call("consuming input", lambda client: client.transfer(client.stream.receive_now))

    def is_busy(self) -> int:
        return int(self._client is not None and self._client.is_busy)

    def get_result(self) -> PGresult | None:
        if self._client is None:
            return None
        result = self.call("consuming input", postgres.Connection.next_result)
        if result is None:
            return None
        wrapped = PGresult(result)
        if result.report is not None:
            self.error_message = wrapped.error_message
            self._is_pipeline_aborted = self.client.replies.in_pipeline
        elif result.status is Status.PIPELINE_SYNC:
            self._is_pipeline_aborted = False
        return wrapped

    def make_empty_result(self, exec_status: int) -> PGresult:
        return PGresult(Result(Status(exec_status)))

    def notifies(self) -> object:
        if self._client is None or not self._client.replies.notifications:
            return None
        return misc.PGnotify(*self._client.replies.notifications.popleft())

    def set_single_row_mode(self) -> None:
        self._batch_rows(Status.SINGLE_TUPLE, 1)

    def set_chunked_rows_mode(self, size: int) -> None:
        self._batch_rows(Status.TUPLES_CHUNK, size)

    def _batch_rows(self, status: Status, size: int) -> None:
        if size < 1 or not self.client.is_active:
            raise errors.OperationalError("setting the row mode failed")
        self.client.replies.batching = (status, size)

    def put_copy_data(self, buffer: Buffer) -> int:
        """Returns 0 if the caller must wait and try again."""
        if len(self.client.stream.unsent) >= COPY_BUFFER_BYTES:
            # A server that cannot get rid of its notices stops reading.
            self.consume_input()
            if self.flush():
                return 0
        self.call("sending copy data", lambda client: client.write_copy(buffer))
        return 1

    def put_copy_end(self, error: bytes | None = None) -> int:
        self.call("sending copy end", lambda client: client.end_copy(error))
        self.flush()
        return 1

    def get_copy_data(self, async_: int) -> tuple[int, memoryview]:
        """The length is 0 if the caller must wait, and -1 at the end."""
        row = self.call("receiving copy data", lambda client: client.read_copy(wait=not async_))
        return -1 if row is None else len(row), memoryview(row or b"")

    @property
    def pipeline_status(self) -> int:
        if self._client is None or not self._client.replies.in_pipeline:
            return _PIPELINE_OFF
        return _PIPELINE_ABORTED if self._is_pipeline_aborted else _PIPELINE_ON

    def enter_pipeline_mode(self) -> None:
        if self.client.is_active and not self.pipeline_status:
            raise errors.OperationalError("failed to enter pipeline mode")
        self.client.replies.in_pipeline = True

    def exit_pipeline_mode(self) -> None:
        if not self.pipeline_status:
            return
        replies = self.client.replies
        if replies.awaited or any(replies.results):
            raise errors.OperationalError("cannot exit pipeline mode with uncollected results")
        replies.results.clear()
        replies.in_pipeline = self._is_pipeline_aborted = False

    def pipeline_sync(self) -> None:
        if not self.pipeline_status:
            raise errors.OperationalError("connection not in pipeline mode")
        self._send(Command.SYNC, lambda: messages.SYNC)

    def send_flush_request(self) -> None:
        self.client.stream.unsent += messages.FLUSH

    def get_cancel(self) -> PGcancel:
        return PGcancel(self)

    def cancel_conn(self) -> PGcancelConn:
        return PGcancelConn(self)

    def encrypt_password(self, passwd: bytes, user: bytes, algorithm: bytes | None = None) -> bytes:
        algorithm = algorithm or self.exec_(passwords.ALGORITHM_QUERY).get_value(0, 0) or b""
        try:
            return passwords.encrypted(passwd, user, algorithm)
        except ValueError as error:
            raise errors.OperationalError(f"password encryption failed: {error}") from None

    def change_password(self, user: bytes, passwd: bytes) -> None:
        quoting.require_safe_encoding(user, self.client.parameters)
        verifier = quoting.literal(self.encrypt_password(passwd, user))
        result = self.exec_(b"ALTER USER %b PASSWORD %b" % (quoting.identifier(user), verifier))
        if result.status != Status.COMMAND_OK:
            raise errors.OperationalError(f"password change failed: {result.get_error_message()}")

    def trace(self, *_arguments: object) -> None:
        cause = unsupported("libpq's tracing")
        raise errors.NotSupportedError(str(cause)) from cause

    set_trace_flags = untrace = trace
