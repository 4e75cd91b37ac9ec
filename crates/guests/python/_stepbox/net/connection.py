"""What the kernel would keep for one socket: its buffers and its state. Nothing here waits for the peer."""

import errno
import gc
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from _stepbox import abi, cleanup, host, waiting
from _stepbox.errors import StepError
from _stepbox.net import deadline
from _stepbox.net.failures import native, os_error

# As much may wait behind the send that is in flight.
SEND_BUFFER_BYTES = 256 * 1024
# How long the end of a run waits for peers to take what was sent to them.
LINGER_SECONDS = 5

_numbers = itertools.count(1)
# By number, those that the host may still hold.
_live: dict[int, Connection] = {}
# Those that a finalizer used at a time when no request could start.
_postponed: list[Connection] = []


class Handshake(NamedTuple):
    """What TLS agreed on."""

    version: str
    cipher: str
    alpn: str | None
    certificate: bytes


class Connection:
    def __init__(self) -> None:
        self.peer: tuple[str, int] | None = None
        self.is_connected = False
        self.received = bytearray()
        self.has_read_all = False
        self.has_written_all = False
        # Why connecting or receiving failed, until that is reported.
        self.error: StepError | None = None
        self.send_error: StepError | None = None
        self.handshake: Handshake | None = None
        # A send has timed out, so the step does not count on the rest of it.
        self.is_stalled = False
        self._number = 0
        self._unsent = bytearray()
        # The id of the request in flight, for each kind.
        self._requests: dict[str, int] = {}
        # What is to be done once all is sent.
        self._tls_settings: dict[str, object] | None = None
        self._shuts_down = False
        self._closes = False

    @property
    def is_connecting(self) -> bool:
        return "tcp_connect" in self._requests

    @property
    def is_securing(self) -> bool:
        return self._tls_settings is not None or "tcp_start_tls" in self._requests

    def is_flushed(self) -> bool:
        return not (self._unsent or "tcp_send" in self._requests or "tcp_shutdown" in self._requests)

    def is_writable(self) -> bool:
        return len(self._unsent) < SEND_BUFFER_BYTES and not self.is_connecting and not self.is_securing

    def is_readable(self, size: int = 1) -> bool:
        """Whether a read of `size` bytes would not wait. If it would, the host is asked for more."""
        if self.is_connecting or self.is_securing:
            return False
        if len(self.received) >= size or self.has_read_all or self.error or not self.is_connected:
            return True
        if "tcp_receive" not in self._requests and not deadline.is_collecting:
            _resume_postponed()
            self._start("tcp_receive", self._on_received)
        return False

    def connect(self, host_name: str, port: int) -> None:
        if _end_all not in cleanup.pending:
            cleanup.pending.append(_end_all)
            gc.callbacks.append(deadline.note_collection)
        _resume_postponed()
        self.peer, self.error, self._number = (host_name, port), None, next(_numbers)
        _live[self._number] = self
        self._start("tcp_connect", self._on_connected, host=host_name, port=port)

    def write(self, data: memoryview) -> int:
        """Takes as much as there is room for."""
        self.check_sent()
        if self.has_written_all or not self.is_connected:
            raise native(self.error) if self.error else os_error(errno.EPIPE)
        taken = data[: SEND_BUFFER_BYTES - len(self._unsent)]
        self._unsent += taken
        self._advance()
        return len(taken)

    def check_sent(self) -> None:
        if error := self.send_error:
            self.send_error = None
            raise native(error)
        if self.error and self.error.kind != "exception":
            raise native(self.error)

    def take_error(self) -> StepError | None:
        """As on Linux, a refusal or a reset is reported once. Other failures must never pass for the stream's end."""
        error = self.error
        if error and (not self.is_connected or (error.name == "ECONNRESET" and self._number in _live)):
            self.error, self.has_read_all = None, self.is_connected
        return error

    def start_tls(self, server_name: str | None, alpn: list[str]) -> None:
        self._cancel("tcp_receive")
        if self.received:
            # They would pass for bytes that TLS had protected.
            self.received.clear()
            self._fail(StepError("exception", "TlsError", "the server sent bytes before TLS began that were not read"))
            return
        self._tls_settings = {"server_name": server_name, "alpn": alpn}
        self._advance()

    def shut_down_sending(self) -> None:
        if not self.has_written_all:
            self.has_written_all = self._shuts_down = True
            self._advance()

    def close(self) -> None:
        """What was written is still sent."""
        self._closes, self._tls_settings = True, None
        self.received.clear()
        self._advance()

    def _start(self, kind: str, then: Callable[[Any, bytes], None], body: bytes = b"", **fields: object) -> int:
        def take_answer() -> None:
            del self._requests[kind]
            try:
                answer = host.take_answer()
            except StepError as error:
                self._on_error(kind, error.with_traceback(None))
            else:
                then(*answer)
            self._advance()

        request = self._requests[kind] = host.start({"kind": kind, "connection": self._number, **fields}, body)
        waiting.handlers[request] = take_answer
        return request

    def _cancel(self, *kinds: str) -> None:
        for kind in kinds:
            if request := self._requests.pop(kind, 0):
                del waiting.handlers[request]
                abi.call(abi.CANCEL, request)

    def _advance(self) -> None:
        """Starts what comes next in the sending direction."""
        if self._number not in _live:
            return
        if deadline.is_collecting:
            _postponed.append(self)
        elif self._closes and (self.is_stalled or self.is_flushed()):
            self._cancel(*self._requests)
            del _live[self._number]
            waiting.deliver(abi.wait(self._start("tcp_close", self._on_sent)))
        elif "tcp_send" in self._requests:
            return
        elif self._unsent:
            body, self._unsent = bytes(self._unsent), bytearray()
            self._start("tcp_send", self._on_sent, body)
        elif settings := self._tls_settings:
            self._tls_settings = None
            self._start("tcp_start_tls", self._on_secured, b"", **settings)
        elif self._shuts_down:
            self._shuts_down = False
            self._start("tcp_shutdown", self._on_sent)

    def _on_connected(self, _value: None, _body: bytes) -> None:
        self.is_connected = True

    def _on_received(self, _value: None, body: bytes) -> None:
        self.received += body
        self.has_read_all |= not body

    def _on_sent(self, _value: None, _body: bytes) -> None:
        self.is_stalled = False

    def _on_secured(self, agreed: dict[str, Any], certificate: bytes) -> None:
        self.handshake = Handshake(agreed["version"], agreed["cipher"], agreed["alpn"], certificate)

    def _on_error(self, kind: str, error: StepError) -> None:
        if kind == "tcp_connect":
            self.error = error
            del _live[self._number]
        elif kind == "tcp_send" and error.kind == "exception":
            # The peer's last words can still be read. After a limit, though, a reader would wait in vain.
            self.send_error, self.has_written_all = error, True
            self._unsent.clear()
        elif kind in ("tcp_send", "tcp_receive", "tcp_start_tls"):
            self._fail(error)

    def _fail(self, error: StepError) -> None:
        self.error, self.has_written_all = error, True
        self._unsent.clear()

    def _end(self) -> None:
        """The host is about to drop it, and its requests."""
        if self.peer and not self.is_flushed() and not self.is_stalled:
            message = f"the step ended before {self.peer[0]}:{self.peer[1]} had taken all that was sent to it"
            abi.call(abi.WARN, 0, 0, message.encode(errors="replace"))
        self._cancel(*self._requests)
        self._tls_settings = None
        self._fail(StepError("exception", "ECONNRESET", "the connection ended with the turn that opened it"))


def _resume_postponed() -> None:
    while _postponed:
        _postponed.pop()._advance()


def _end_all() -> None:
    _resume_postponed()
    deadline.wait_for(
        lambda: all(each.is_stalled or each.is_flushed() for each in list(_live.values())), LINGER_SECONDS
    )
    while _live:
        _live.popitem()[1]._end()
    gc.callbacks.remove(deadline.note_collection)
