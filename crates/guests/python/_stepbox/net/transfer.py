"""Receiving and sending, with a socket's timeout: None blocks, and zero never does."""

import _socket
import errno
from collections.abc import Buffer

from _stepbox.missing import refusal
from _stepbox.net import deadline
from _stepbox.net.connection import Connection
from _stepbox.net.failures import native, os_error

MSG_OOB = 1


def _not_ready(timeout: float | None) -> OSError:
    return os_error(errno.EAGAIN) if timeout == 0 else TimeoutError("timed out")


def _timeout_for(flags: int, timeout: float | None) -> float | None:
    if flags & (MSG_OOB | _socket.MSG_TRUNC):
        refusal("a socket's flags MSG_OOB and MSG_TRUNC")()
    # With a timeout, CPython waits for the socket before the flag counts.
    return 0 if flags & _socket.MSG_DONTWAIT and timeout is None else timeout


def receive(connection: Connection, size: int, flags: int, timeout: float | None) -> bytearray:
    timeout = _timeout_for(flags, timeout)
    if size == 0:
        return bytearray()
    received = connection.received
    if flags & _socket.MSG_PEEK and received:
        # Nothing else would ask for more while these bytes lie unread.
        deadline.wait_for(lambda: connection.is_readable(size), 0)
    needed = size if flags & _socket.MSG_WAITALL and timeout is None else 1
    if len(received) < needed and not deadline.wait_for(lambda: connection.is_readable(needed), timeout):
        raise _not_ready(timeout)
    if not received:
        if error := connection.take_error():
            raise native(error)
        if not connection.is_connected:
            raise os_error(errno.ENOTCONN)
    data = received[:size]
    if not flags & _socket.MSG_PEEK:
        del received[:size]
    return data


def _bytes_of(data: Buffer) -> memoryview:
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(f"a bytes-like object is required, not {type(data).__name__!r}") from None
    return view.cast("B") if view.nbytes else memoryview(b"")


def send(connection: Connection, data: Buffer, flags: int, timeout: float | None, *, whole: bool) -> int:
    """Waits until the host has written the bytes, if it may, since requests advance only while the step waits."""
    timeout = _timeout_for(flags, timeout)
    view, sent = _bytes_of(data), 0
    with deadline.Deadline(timeout) as limit:
        while True:
            if not limit.wait_for(connection.is_writable):
                connection.is_stalled = timeout != 0
                raise _not_ready(timeout)
            sent += connection.write(view[sent:])
            limit.wait_for(connection.is_flushed)
            connection.check_sent()
            if sent == len(view) or not (whole or timeout is None):
                return sent
