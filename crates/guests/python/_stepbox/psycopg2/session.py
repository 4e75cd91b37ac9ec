"""The state that a connection shares with its cursors. It is apart from both, since users subclass those."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from _stepbox import postgres
from _stepbox.errors import StepError
from _stepbox.postgres import ConnectionFailure, Report, Result, messages, quoting
from _stepbox.postgres.errors import UsageError
from _stepbox.postgres.replies import Command
from _stepbox.postgres.results import Copy
from _stepbox.psycopg2 import encodings, exceptions
from _stepbox.psycopg2.characteristics import Characteristics
from _stepbox.psycopg2.exceptions import InterfaceError, NotSupportedError, OperationalError, ProgrammingError
from _stepbox.psycopg2.notify import Notify

READY, BEGIN, PREPARED = 1, 2, 5
_MAX_NOTICES = 50


class Session:
    def __init__(self, settings: dict[str, str]) -> None:
        try:
            self.client = postgres.connect(settings)
        except ConnectionFailure as failure:
            raise OperationalError(f"{failure}\n") from failure.step_error
        self.is_closed_by_user = False
        self.status = READY
        self.autocommit = False
        self.is_in_with_block = False
        self.characteristics = Characteristics()
        # Counts the transactions that have ended, and with them their named cursors.
        self.transactions = 0
        # The name of the two-phase transaction that is under way.
        self.xid: str | None = None
        self.error_message: str | None = None
        self.notices: Any = []
        self.notifies: Any = []
        self._reports: list[Report] = []
        self.client.on_notice = self._reports.append
        self.adopt_encoding()
        self.require_iso_dates()

    def __del__(self) -> None:
        if hasattr(self, "client"):
            self.client.close()

    def adopt_encoding(self) -> None:
        name = self.client.parameters.get("client_encoding", "UTF8")
        self.encoding = encodings.normalized(name)
        if name not in encodings.encodings:
            raise OperationalError(f"no Python encoding for PostgreSQL encoding '{name}'")
        self.codec = encodings.encodings[name]

    def require_iso_dates(self) -> None:
        if not self.client.parameters.get("DateStyle", "").startswith("ISO"):
            self.run(b"SET DATESTYLE TO 'ISO'")

    @property
    def has_standard_strings(self) -> bool:
        return quoting.has_standard_strings(self.client.parameters)

    def encoded(self, text: str | bytes) -> bytes:
        return text.encode(self.codec) if isinstance(text, str) else text

    def literal(self, text: str | bytes) -> bytes:
        return quoting.literal(self.encoded(text), standard_strings=self.has_standard_strings)

    def identifier(self, name: str | bytes) -> bytes:
        return quoting.identifier(self.encoded(name))

    def require_open(self) -> None:
        if self.client.is_closed:
            raise InterfaceError("connection already closed")

    def require_unprepared(self, action: str) -> None:
        if self.status == PREPARED:
            raise ProgrammingError(f"{action} cannot be used with a prepared two-phase transaction")

    def require_idle(self, action: str) -> None:
        self.require_open()
        self.require_unprepared(action)
        if self.status != READY:
            raise ProgrammingError(f"{action} cannot be used inside a transaction")

    def require_safe_encoding(self, text: bytes) -> None:
        try:
            quoting.require_safe_encoding(text, self.client.parameters)
        except StepError as error:
            raise NotSupportedError(str(error)) from error

    def begin(self) -> None:
        if self.status == READY and (self.is_in_with_block or not self.autocommit):
            self.run(self.characteristics.begin_statement())
            self.status = BEGIN

    def end(self, statement: bytes) -> None:
        """Ends the transaction, if there is one. One that fails to commit is over too."""
        if self.status == BEGIN:
            self.transactions += 1
            self.status = READY
            self.run(statement)

    def configure(self, autocommit: bool, **changes: Any) -> None:
        wanted = self.characteristics._replace(**changes)
        chosen = [name for name, value in wanted._asdict().items() if value is not None]
        if autocommit:
            for name in changes:
                self.run(wanted.set_statements()[name])
        elif self.autocommit:
            # BEGIN says it from now on.
            for name in sorted({*chosen, *changes}):
                self.run(Characteristics().set_statements()[name])
        self.autocommit = autocommit
        self.characteristics = wanted

    def run(self, sql: bytes, cursor: object = None) -> Result:
        """The last result of `sql`, or a COPY that it has begun."""
        # Checked for the whole statement, since an adapter may have quoted its value without a connection.
        self.require_safe_encoding(sql)
        self.call(lambda: self.client.send(Command.QUERY, messages.query(sql), sql))
        return self.last_result(cursor)

    def last_result(self, cursor: object) -> Result:
        result = self.call(self._take_results)
        if result.report is None:
            self.error_message = None
            return result
        self.error_message = result.report.text(self.codec)
        raise exceptions.from_report(result.report, self.codec, cursor)

    def _take_results(self) -> Result:
        last = Result(postgres.Status.EMPTY_QUERY)
        try:
            while not isinstance(last, Copy) and (result := self.client.next_result()) is not None:
                last = result
        except ConnectionFailure:
            # A server that ends the session says why.
            if last.report is None:
                raise
        return last

    def call[T](self, operation: Callable[[], T]) -> T:
        """Uses the client, translates its errors, and passes on what the server has said meanwhile."""
        try:
            return operation()
        except ConnectionFailure as failure:
            self.error_message = f"{failure}\n"
            raise OperationalError(self.error_message) from failure.step_error
        except UsageError as error:
            raise ProgrammingError(str(error)) from None
        finally:
            if self._reports or self.client.replies.notifications:
                self._pass_on_messages()

    def _pass_on_messages(self) -> None:
        notifications = self.client.replies.notifications
        # Users may replace both lists with anything, and psycopg2 ignores it if that fails.
        with suppress(Exception):
            for report in self._reports:
                self.notices.append(report.text(self.codec))
        with suppress(Exception):
            for channel, pid, payload in notifications:
                self.notifies.append(Notify(pid, channel.decode(self.codec), payload.decode(self.codec)))
        if isinstance(self.notices, list):
            del self.notices[:-_MAX_NOTICES]
        self._reports.clear()
        notifications.clear()


def session_of(scope: object) -> Session:
    session = getattr(scope, "_session", None)
    if not isinstance(session, Session):
        raise TypeError("argument 2 must be a connection or a cursor")
    return session
