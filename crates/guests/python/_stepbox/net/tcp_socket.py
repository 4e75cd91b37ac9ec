"""The class that takes the place of `socket.socket`."""

import _socket
import errno
import operator
import socket
from collections.abc import Buffer
from typing import Any

from _stepbox.missing import refusal
from _stepbox.net import descriptors, names, options, transfer
from _stepbox.net.connection import Connection
from _stepbox.net.deadline import wait_for
from _stepbox.net.failures import native, os_error

# WASI's number. The interpreter lacks it, and a driver should learn why it cannot have such a socket.
AF_UNIX = 3
SHUT_RD, SHUT_WR, SHUT_RDWR = range(3)

_TYPE_FLAGS = _socket.SOCK_NONBLOCK | _socket.SOCK_CLOEXEC


def _require_tcp(family: int, kind: int, proto: int) -> None:
    if family == AF_UNIX:
        refusal("a Unix socket (socket.AF_UNIX)", "connect over TCP")()
    if kind == _socket.SOCK_DGRAM:
        refusal("UDP (socket.SOCK_DGRAM)")()
    if family not in names.LOOPBACK or kind != _socket.SOCK_STREAM or proto not in (0, _socket.IPPROTO_TCP):
        refusal(f"a socket other than TCP (family {family}, type {kind}, protocol {proto})")()


class TcpSocket(socket.socket):
    """It inherits what is written in Python, such as `makefile`, and replaces what is written in C."""

    __slots__ = ("_family", "_number", "_proto", "_timeout")

    def __init__(self, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None) -> None:
        self._number, self._io_refs, self._closed = -1, 0, False
        self._proto = max(proto, 0)
        self._timeout = 0.0 if type != -1 and type & _socket.SOCK_NONBLOCK else _socket.getdefaulttimeout()
        if fileno is None:
            self._family = _socket.AF_INET if family == -1 else family
            _require_tcp(self._family, _socket.SOCK_STREAM if type == -1 else type & ~_TYPE_FLAGS, self._proto)
            self._number = descriptors.add(descriptors.Description(self._family))
        else:
            self._family, self._number = descriptors.find(fileno).family, fileno

    def __del__(self) -> None:
        if getattr(self, "_number", -1) in descriptors.table:
            self._real_close()

    @property
    def _connection(self) -> Connection:
        return descriptors.find(self._number).connection

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AddressFamily(self._family)

    @property
    def type(self) -> socket.SocketKind:
        return socket.SOCK_STREAM

    @property
    def proto(self) -> int:
        return self._proto

    @property
    def timeout(self) -> float | None:
        return self._timeout

    def fileno(self) -> int:
        return self._number

    def detach(self) -> int:
        number, self._number, self._closed = self._number, -1, True
        return number

    def _real_close(self) -> None:
        if self._number != -1:
            descriptors.close(self.detach())

    def gettimeout(self) -> float | None:
        return self._timeout

    def settimeout(self, value: float | None, /) -> None:
        seconds = value if value is None or isinstance(value, float) else float(operator.index(value))
        if seconds is not None and not seconds >= 0:
            raise ValueError("Timeout value out of range")
        self._timeout = seconds
        descriptors.find(self._number)

    def getblocking(self) -> bool:
        return self._timeout != 0

    def setblocking(self, flag: bool, /) -> None:
        self.settimeout(None if flag else 0.0)

    def setsockopt(self, level: int, option: int, value: int | Buffer | None, _size: int = 0, /) -> None:
        options.set_option(descriptors.find(self._number), level, option, value)

    def getsockopt(self, level: int, option: int, size: int = 0, /) -> Any:
        return options.get_option(descriptors.find(self._number), level, option, size)

    def getpeername(self) -> Any:
        """The host as the step named it."""
        connection = self._connection
        if not connection.is_connected or connection.peer is None:
            raise os_error(errno.ENOTCONN)
        return names.socket_address(self._family, *connection.peer)

    def getsockname(self) -> Any:
        """The host's own address is not the step's to know."""
        return names.socket_address(self._family, names.ANY_ADDRESS[descriptors.find(self._number).family], 0)

    def _try_to_connect(self, address: object) -> int:
        """The error number of an attempt that has not begun or ended. With 0, the connection has the outcome."""
        host, port = names.host_and_port(self._family, address)
        connection = self._connection
        if connection.is_connected:
            return errno.EISCONN
        if connection.error:
            return 0
        is_repeated = connection.is_connecting
        if not is_repeated:
            connection.connect(host, port)
        has_ended = wait_for(lambda: not connection.is_connecting, self._timeout)
        if self._timeout == 0 and not is_repeated:
            return errno.EINPROGRESS
        return 0 if has_ended else errno.EAGAIN if self._timeout else errno.EALREADY

    def connect(self, address: Any, /) -> None:
        if number := self._try_to_connect(address):
            raise TimeoutError("timed out") if number == errno.EAGAIN else os_error(number)
        if error := self._connection.take_error():
            raise native(error)

    def connect_ex(self, address: Any, /) -> int:
        if number := self._try_to_connect(address):
            return number
        connection = self._connection
        if (error := connection.error) and error.name == "ENOTFOUND":
            connection.take_error()
            raise native(error)
        return options.take_error_number(connection)

    def _receive(self, size: int, flags: int) -> bytearray:
        return transfer.receive(self._connection, size, flags, self._timeout)

    def _send(self, data: Buffer, flags: int, *, whole: bool) -> int:
        return transfer.send(self._connection, data, flags, self._timeout, whole=whole)

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        if operator.index(size) < 0:
            raise ValueError("negative buffersize in recv")
        return bytes(self._receive(size, flags))

    def recv_into(self, buffer: Buffer, nbytes: int = 0, flags: int = 0) -> int:
        with memoryview(buffer) as whole, whole.cast("B") as view:
            if view.readonly:
                kind = type(buffer).__name__
                raise TypeError(f"recv_into() argument 'buffer' must be read-write bytes-like object, not {kind}")
            if not 0 <= nbytes <= len(view):
                raise ValueError(
                    "negative buffersize in recv_into" if nbytes < 0 else "buffer too small for requested bytes"
                )
            data = self._receive(nbytes or len(view), flags)
            view[: len(data)] = data
        return len(data)

    def recvfrom(self, size: int, flags: int = 0, /) -> tuple[bytes, Any]:
        return self.recv(size, flags), None

    def recvfrom_into(self, buffer: Buffer, nbytes: int = 0, flags: int = 0) -> tuple[int, Any]:
        return self.recv_into(buffer, nbytes, flags), None

    def send(self, data: Buffer, flags: int = 0, /) -> int:
        return self._send(data, flags, whole=False)

    def sendall(self, data: Buffer, flags: int = 0, /) -> None:
        self._send(data, flags, whole=True)

    def sendto(self, data: Buffer, *flags_and_address: Any) -> int:
        """TCP ignores the address."""
        return self.send(data, *flags_and_address[:-1])

    def shutdown(self, how: int, /) -> None:
        connection = self._connection
        if how not in (SHUT_RD, SHUT_WR, SHUT_RDWR):
            raise os_error(errno.EINVAL)
        if not connection.is_connected:
            raise os_error(errno.ENOTCONN)
        if how != SHUT_WR:
            connection.has_read_all = True
        if how != SHUT_RD:
            connection.shut_down_sending()
            wait_for(connection.is_flushed, 0)

    bind = refusal("listening, or choosing the local address (socket.bind)")
    listen = refusal("listening (socket.listen)")
    accept = _accept = refusal("listening (socket.accept)")


TcpSocket.__module__ = "socket"
TcpSocket.__name__ = TcpSocket.__qualname__ = "socket"
