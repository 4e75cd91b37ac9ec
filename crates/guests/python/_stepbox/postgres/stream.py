"""A socket to a server, with what is yet to be sent and what is yet to be read."""

import select
import socket
import ssl
import time
from contextlib import suppress

from _stepbox.postgres import messages
from _stepbox.postgres.errors import ConnectionFailure
from _stepbox.postgres.settings import Server

_CHUNK_BYTES = 1 << 18
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_CLOSED = (
    "server closed the connection unexpectedly\n"
    "\tThis probably means the server terminated abnormally\n\tbefore or while processing the request."
)


class Stream:
    """Its methods raise `OSError` or `ConnectionFailure`, and `TimeoutError` once `deadline` has passed."""

    def __init__(self, server: Server, timeout: float | None) -> None:
        self.server = server
        self.deadline = None if timeout is None else time.monotonic() + timeout
        self.socket = socket.create_connection((server.address, server.port), timeout)
        self.socket.setblocking(False)
        self.tls: ssl.SSLSocket | None = None
        self.unsent = bytearray()
        self.unread = bytearray()

    def start_tls(self) -> bool:
        """Returns whether the server has agreed."""
        self.unsent += messages.TLS_REQUEST
        self.receive()
        answer, self.unread = self.unread, bytearray()
        if answer == b"N":
            return False
        # Whatever follows the answer is not encrypted, and must not pass for a message that was.
        if answer != b"S":
            raise ConnectionFailure("received invalid response to SSL negotiation")
        self.socket.settimeout(self._time_left())
        self.socket = self.tls = ssl.create_default_context().wrap_socket(self.socket, server_hostname=self.server.host)
        self.socket.setblocking(False)
        return True

    def _time_left(self) -> float | None:
        if self.deadline is None:
            return None
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds

    def send_now(self) -> bool:
        """Sends what the socket takes without waiting, and returns whether that was all."""
        try:
            while self.unsent:
                del self.unsent[: self.socket.send(self.unsent[:_CHUNK_BYTES])]
        except _WOULD_BLOCK:
            return False
        return True

    def receive_now(self) -> bool:
        """Takes what has arrived, and returns whether there was any."""
        try:
            data = self.socket.recv(_CHUNK_BYTES)
        except _WOULD_BLOCK:
            return False
        if not data:
            raise ConnectionFailure(_CLOSED)
        self.unread += data
        return True

    def _wait(self) -> bool:
        """Waits until more can be sent or received, and returns whether something was received.

        A server that cannot get rid of its replies stops reading, so it would not do to wait only for sending.
        """
        watched = [self.socket]
        readable, _, _ = select.select(watched, watched if self.unsent else [], [], self._time_left())
        return bool(readable) and self.receive_now()

    def send(self) -> None:
        while not self.send_now():
            self._wait()

    def receive(self) -> None:
        """Waits for more bytes, and meanwhile sends."""
        self.send_now()
        while not self._wait():
            self.send_now()

    def take_message(self, max_bytes: int) -> tuple[bytes, bytes]:
        """Waits for one message, and returns its kind and body."""
        while len(self.unread) < 5:
            self.receive()
        end = 1 + int.from_bytes(self.unread[1:5])
        if not 5 <= end <= max_bytes:
            raise ConnectionFailure("the server does not answer as PostgreSQL does")
        while len(self.unread) < end:
            self.receive()
        message = bytes(self.unread[:end])
        del self.unread[:end]
        return message[:1], message[5:]

    def close(self) -> None:
        with suppress(OSError):
            self.socket.close()
