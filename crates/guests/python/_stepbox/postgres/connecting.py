"""Finds a server that fits the settings, and logs in to it."""

import os
import ssl
from collections.abc import Mapping
from itertools import product

from _stepbox import tls
from _stepbox.postgres.connection import Connection
from _stepbox.postgres.errors import CANNOT_CONNECT_NOW, ConnectionFailure, ServerError
from _stepbox.postgres.login import log_in
from _stepbox.postgres.replies import Command
from _stepbox.postgres.settings import Server, completed, servers_of, timeout_of
from _stepbox.postgres.stream import Stream

# What pg_hba.conf answers when it has no line for this kind of connection.
_NOT_AUTHORISED = "28000"
_SESSION_QUERY = b"SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')"


def connect(given: Mapping[str, str], environment: Mapping[str, str] = os.environ) -> Connection:
    """Takes libpq's keywords, and raises `ConnectionFailure`. The `PG*` variables give what is left out."""
    settings = completed(given, environment)
    servers = servers_of(settings)
    wanted = settings["target_session_attrs"]
    failures = []
    cause: Exception | None = None
    for kind, server in product(("standby", "any") if wanted == "prefer-standby" else (wanted,), servers):
        try:
            return _checked(_negotiate(server, settings), kind)
        except (OSError, ConnectionFailure, ServerError) as error:
            failures.append(f'connection to server at "{server.host}", port {server.port} failed: {_why(error)}')
            cause = error
            # As in libpq, a server that is up has the last word on a login.
            if isinstance(error, ServerError) and error.report.field("sqlstate") != CANNOT_CONNECT_NOW:
                break
    raise ConnectionFailure("\n".join(failures)) from cause


def _why(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "timeout expired"
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


def _negotiate(server: Server, settings: dict[str, str]) -> Connection:
    """`allow` and `prefer` have a second try, the other way."""
    mode = settings["sslmode"]
    if mode not in ("allow", "prefer"):
        return _open(server, settings, asks_for_tls=mode != "disable")
    try:
        return _open(server, settings, asks_for_tls=mode == "prefer")
    except _TlsFailure as failure:
        tls.warn_once(
            f"the connection to PostgreSQL at {server.host}:{server.port} goes on without TLS, as sslmode={mode} "
            f"allows, because TLS failed: {failure}"
        )
        # libpq checks no certificate in this mode, and so would have kept the password encrypted.
        return _open(server, settings, asks_for_tls=False, allows_cleartext=False)
    except ServerError as error:
        if error.report.field("sqlstate") != _NOT_AUTHORISED:
            raise
    return _open(server, settings, asks_for_tls=mode == "allow")


class _TlsFailure(ConnectionFailure):
    pass


def _open(server: Server, settings: dict[str, str], *, asks_for_tls: bool, allows_cleartext: bool = True) -> Connection:
    stream = Stream(server, timeout_of(settings))
    try:
        if asks_for_tls:
            _secure(stream, settings)
        used_password = log_in(stream, settings, allows_cleartext=allows_cleartext)
        connection = Connection(stream, settings, used_password=used_password)
        # The rest of the greeting ends as the reply to a query does.
        connection.replies.expect(Command.QUERY)
        connection.transfer(lambda: None)
        connection.checked_results()
    except BaseException:
        stream.close()
        raise
    stream.deadline = None
    return connection


def _secure(stream: Stream, settings: dict[str, str]) -> None:
    has_own_authority = settings.get("sslrootcert", "system") != "system"
    tls.review(verifies=True, custom_authority=has_own_authority, client_certificate=False)
    try:
        stream.start_tls()
    except ssl.SSLError as error:
        raise _TlsFailure(_why(error)) from error
    if stream.tls is None:
        if settings["sslmode"] not in ("allow", "prefer"):
            raise ConnectionFailure("server does not support SSL, but SSL was required")
    elif (stream.tls.version() or "").lower() < settings.get("ssl_min_protocol_version", "").lower():
        raise ConnectionFailure(f"the server's {stream.tls.version()} is below ssl_min_protocol_version")


def _checked(connection: Connection, wanted: str) -> Connection:
    if wanted == "any":
        return connection
    try:
        in_recovery, read_only = connection.query(_SESSION_QUERY)[0].rows[0]
        kinds = ("standby" if in_recovery == b"t" else "primary", "read-only" if read_only == b"on" else "read-write")
        if wanted not in kinds:
            raise ConnectionFailure(f"the session is not {wanted}")
    except BaseException:
        connection.close()
        raise
    return connection
