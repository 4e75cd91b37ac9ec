"""Both of libpq's ways to cancel a statement. Each waits until the server has taken the request."""

from _stepbox.psycopg.state import POLLING_OK, STATUS_OK, ConnectionState


class PGcancel:
    def __init__(self, connection: ConnectionState) -> None:
        self._connection = connection

    def cancel(self) -> None:
        self._connection.call("cancel", lambda client: client.cancel())

    def free(self) -> None:
        """It holds nothing."""


class PGcancelConn(PGcancel):
    status = STATUS_OK
    error_message = b""
    start = blocking = PGcancel.cancel
    finish = reset = PGcancel.free

    def poll(self) -> int:
        return POLLING_OK
