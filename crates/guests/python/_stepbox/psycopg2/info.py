"""`connection.info`."""

from collections.abc import Callable
from typing import Any

from _stepbox.postgres import Connection
from _stepbox.postgres.conninfo import KEYWORDS

PROTOCOL_VERSION = 3
_STATUS_OK, _STATUS_BAD = 0, 1
_TRANSACTION_UNKNOWN = 4


def _fact(read: Callable[[Connection], object], when_closed: object = None) -> property:
    return property(lambda info: when_closed if info._client is None else read(info._client))


class ConnectionInfo:
    __module__ = "psycopg2.extensions"
    dbname = _fact(lambda client: client.settings["dbname"])
    user = _fact(lambda client: client.settings["user"])
    password = _fact(lambda client: client.settings.get("password", ""))
    options = _fact(lambda client: client.settings.get("options", ""))
    host = _fact(lambda client: client.stream.server.host)
    port = _fact(lambda client: client.stream.server.port)
    socket = _fact(lambda client: client.stream.socket.fileno(), -1)
    status = _fact(lambda _: _STATUS_OK, _STATUS_BAD)
    transaction_status = _fact(lambda client: client.transaction_status, _TRANSACTION_UNKNOWN)
    protocol_version = _fact(lambda _: PROTOCOL_VERSION, 0)
    server_version = _fact(lambda client: client.server_version, 0)
    backend_pid = _fact(lambda client: client.backend_pid, 0)
    needs_password = _fact(lambda _: False, False)
    used_password = _fact(lambda client: client.used_password, False)
    ssl_in_use = _fact(lambda client: client.stream.tls is not None, False)

    def __init__(self, connection: object) -> None:
        # A connection that has failed to open has none.
        self._session: Any = getattr(connection, "_session", None)

    @property
    def _client(self) -> Connection | None:
        return None if self._session is None or self._session.client.is_closed else self._session.client

    @property
    def dsn_parameters(self) -> dict[str, str]:
        settings = {} if self._client is None else self._client.settings
        return {keyword: value for keyword, value in settings.items() if keyword in KEYWORDS and keyword != "password"}

    @property
    def error_message(self) -> str | None:
        return "connection pointer is NULL\n" if self._session is None else self._session.error_message

    def parameter_status(self, name: str) -> str | None:
        return None if self._client is None else self._client.parameters.get(name)

    @property
    def ssl_attribute_names(self) -> list[str]:
        return ["protocol", "cipher"] if self.ssl_in_use else []

    def ssl_attribute(self, name: str) -> str | None:
        if self._client is None or (tls := self._client.stream.tls) is None:
            return None
        cipher = tls.cipher()
        return {"protocol": tls.version(), "cipher": cipher[0] if cipher else None}.get(name)
