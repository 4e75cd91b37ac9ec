"""Sends the requests of httplib2, and so of Google's API client, through the host. It would open its own sockets."""

import http.client
from typing import Any

from _stepbox.errors import unsupported


def _use_connect_of(base: Any, connection_type: Any) -> None:
    def connect(connection: Any) -> None:
        proxy = connection.proxy_info
        if proxy and proxy.isgood() and proxy.applies_to(connection.host):
            raise unsupported("an HTTP proxy")
        base.connect(connection)

    connection_type.connect = connect


def apply(module: Any) -> None:
    _use_connect_of(http.client.HTTPConnection, module.HTTPConnectionWithTimeout)
    _use_connect_of(http.client.HTTPSConnection, module.HTTPSConnectionWithTimeout)
