"""The part of `PGconn` that opens and closes a connection, and tells about it."""

from collections.abc import Callable
from typing import Any, Self

from _stepbox import postgres
from _stepbox.postgres import ConnectionFailure, Report, ServerError
from _stepbox.postgres.errors import CANNOT_CONNECT_NOW, UsageError
from _stepbox.postgres.login import NO_PASSWORD
from _stepbox.psycopg.conninfo import as_options, settings_in
from _stepbox.psycopg.package import codec_for, errors, misc

STATUS_OK, STATUS_BAD = 0, 1
POLLING_FAILED, POLLING_OK = 0, 3
_TRANSACTION_UNKNOWN = 4
_PING_OK, _PING_REJECT, _PING_NO_RESPONSE = 0, 1, 2


def _setting(keyword: str) -> property:
    return property(lambda self: self._settings.get(keyword, "").encode(errors="surrogateescape"))


class ConnectionState:
    pgconn_ptr = None
    used_gssapi = False
    protocol_version = 3
    full_protocol_version = 30000
    tty = b""
    db = _setting("dbname")
    user = _setting("user")
    password = _setting("password")
    host = _setting("host")
    hostaddr = _setting("hostaddr")
    port = _setting("port")
    options = _setting("options")

    def __init__(self, conninfo: bytes) -> None:
        self._given = self._settings = settings_in(conninfo)
        self._client: postgres.Connection | None = None
        self._failure: ConnectionFailure | None = None
        self._notices: list[Report] = []
        self.error_message = b""
        self.reset()

    def __del__(self) -> None:
        self.finish()

    def __repr__(self) -> str:
        return f"<psycopg.pq.PGconn {misc.connection_summary(self)} at {id(self):#x}>"

    @classmethod
    def connect(cls, conninfo: bytes) -> Self:
        return cls(conninfo)

    @classmethod
    def connect_start(cls, conninfo: bytes) -> Self:
        """Does the whole login. It raises a failure itself, since psycopg would drop the cause."""
        self = cls(conninfo)
        if (failure := self._failure) is None:
            return self
        if isinstance(failure.__cause__, TimeoutError):
            raise errors.ConnectionTimeout("connection timeout expired")
        raise errors.OperationalError(f"connection failed: {failure}", pgconn=self) from failure.step_error

    @classmethod
    def ping(cls, conninfo: bytes) -> int:
        failure = cls(conninfo)._failure
        if failure is None or NO_PASSWORD in str(failure):
            return _PING_OK
        if not isinstance(failure.__cause__, ServerError):
            return _PING_NO_RESPONSE
        return _PING_REJECT if failure.__cause__.report.field("sqlstate") == CANNOT_CONNECT_NOW else _PING_OK

    def reset(self) -> None:
        self.finish()
        try:
            client = postgres.connect(self._given)
        except ConnectionFailure as failure:
            self._failure = failure
            self.error_message = f"{failure}\n".encode(errors="replace")
            return
        server = client.stream.server
        client.on_notice = self._notices.append
        self._settings = client.settings | {"host": server.host, "hostaddr": server.address, "port": str(server.port)}
        self._client = client
        self._failure = None

    reset_start = reset

    def connect_poll(self) -> int:
        return POLLING_OK if self.status == STATUS_OK else POLLING_FAILED

    reset_poll = connect_poll

    def finish(self) -> None:
        client, self._client = getattr(self, "_client", None), None
        if client is not None:
            client.close()

    @property
    def client(self) -> postgres.Connection:
        if self._client is None:
            raise errors.OperationalError("the connection is closed")
        return self._client

    def call[T](self, action: str, operation: Callable[[postgres.Connection], T]) -> T:
        """Uses the client, and translates its errors."""
        try:
            return operation(self.client)
        except (ConnectionFailure, UsageError) as error:
            self.error_message = f"{error}\n".encode(errors="replace")
            cause = error.step_error if isinstance(error, ConnectionFailure) else None
            raise errors.OperationalError(f"{action} failed: {error}") from cause

    @property
    def status(self) -> int:
        return STATUS_BAD if self._client is None or self._client.is_closed else STATUS_OK

    @property
    def transaction_status(self) -> int:
        return _TRANSACTION_UNKNOWN if self._client is None else self._client.transaction_status

    @property
    def info(self) -> list[Any]:
        return as_options(self.client.settings)

    def parameter_status(self, name: bytes) -> bytes | None:
        value = self.client.parameters.get(name.decode())
        return None if value is None else value.encode(errors="surrogateescape")

    def get_error_message(self, encoding: str = "") -> str:
        return self.error_message.decode(encoding or "utf-8", "replace").strip() or "no error details available"

    @property
    def _encoding(self) -> str:
        if self.status != STATUS_OK:
            return "utf-8"
        return codec_for(self.client.parameters.get("client_encoding", "UTF8"))

    @property
    def socket(self) -> int:
        if self.client.is_closed:
            raise errors.OperationalError("the connection is lost")
        return self.client.stream.socket.fileno()

    @property
    def server_version(self) -> int:
        return self.client.server_version

    @property
    def backend_pid(self) -> int:
        return self.client.backend_pid

    @property
    def needs_password(self) -> bool:
        return NO_PASSWORD in str(self._failure)

    @property
    def used_password(self) -> bool:
        return self._client is not None and self._client.used_password

    @property
    def ssl_in_use(self) -> bool:
        return self.client.stream.tls is not None
