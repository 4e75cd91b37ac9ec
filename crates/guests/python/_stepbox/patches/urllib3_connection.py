"""Sends the requests of urllib3 1.26 and 2, and so of `requests`, through the host."""

import ssl
from typing import Any

from _stepbox import tls
from _stepbox.errors import StepError, unsupported
from _stepbox.wire import Wire


def _review_tls(connection: Any) -> None:
    if connection.assert_fingerprint:
        raise unsupported("pinning a certificate (assert_fingerprint)")
    context = connection.ssl_context
    locations = (connection.ca_certs, connection.ca_cert_dir)
    tls.review(
        verifies=connection.cert_reqs not in (ssl.CERT_NONE, "CERT_NONE", "NONE")
        and connection.assert_hostname is not False,
        custom_authority=any(map(tls.is_custom_authority, locations))
        or bool(connection.ca_cert_data or getattr(context, "custom_authority", False)),
        client_certificate=bool(connection.cert_file or getattr(context, "client_certificate", False)),
    )


def apply(module: Any) -> None:
    class PoolWire(Wire):
        # urllib3 sets the read timeout only after it has written the request.
        eager = False

        def __init__(self, connection: Any) -> None:
            if connection.proxy or connection._tunnel_host:
                raise unsupported("an HTTP proxy")
            super().__init__(connection.host, connection.port, connection.timeout)
            self._connection = connection

        def failure(self, error: StepError) -> Exception:
            # `Retry` takes this type to mean that nothing was sent, and then repeats even a POST.
            if error.name == "ConnectError":
                failure: Exception = module.NewConnectionError(self._connection, str(error))
                return failure
            return super().failure(error)

    def connect_securely(connection: Any) -> None:
        _review_tls(connection)
        connection.sock = PoolWire(connection)
        connection.sock.scheme = "https"
        connection.is_verified = True

    module.HTTPConnection._new_conn = lambda connection: PoolWire(connection)
    module.HTTPSConnection.connect = connect_securely
