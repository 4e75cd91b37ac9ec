"""Sends requests through the host."""

import encodings.ascii
import encodings.idna  # noqa: F401 - requests use both, so they belong in the image
from typing import Any

from _stepbox.errors import unsupported
from _stepbox.wire import Wire


def _connect(connection: Any) -> None:
    if connection._tunnel_host:
        raise unsupported("an HTTP proxy")
    connection.sock = Wire(connection.host, connection.port, connection.timeout)


def apply(module: Any) -> None:
    module.HTTPConnection.connect = _connect
    # A wire carries one request. The host keeps the real connections alive.
    module.HTTPResponse._check_close = lambda response: True
