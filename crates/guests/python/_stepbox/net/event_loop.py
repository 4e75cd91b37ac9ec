"""asyncio's own loop for sockets, on the host's connections and with the host's TLS."""

import asyncio
import selectors
import socket
import ssl
import weakref
from asyncio import constants, selector_events
from collections.abc import Callable
from functools import cached_property
from typing import Any

from _stepbox.net import descriptors, readiness
from _stepbox.net.connection import Connection
from _stepbox.net.failures import native

# Their private parts are known, since the interpreter's version is fixed.
_BaseLoop: Any = selector_events.BaseSelectorEventLoop
_BaseTransport: Any = vars(selector_events)["_SelectorSocketTransport"]

_TLS_DETAILS: dict[str, Callable[[Any], object]] = {
    "ssl_object": lambda secured: secured,
    "sslcontext": lambda secured: secured.context,
    "peercert": lambda secured: secured.getpeercert(),
    "cipher": lambda secured: secured.cipher(),
    "compression": lambda secured: secured.compression(),
}


def ready_keys(keys: list[selectors.SelectorKey]) -> list[tuple[selectors.SelectorKey, int]]:
    """What a selector would give now. A failure wakes both the reader and the writer."""
    ready = []
    for key in keys:
        wanted = readiness.POLLOUT | (readiness.POLLIN if key.events & selectors.EVENT_READ else 0)
        found = readiness.events_of(key.fd, wanted)
        events = selectors.EVENT_READ if found & ~readiness.POLLOUT else 0
        events |= selectors.EVENT_WRITE if found & ~readiness.POLLIN else 0
        if events & key.events:
            ready.append((key, events & key.events))
    return ready


class _Transport(_BaseTransport):  # type: ignore[misc]
    """The same before and after TLS starts, as the step sees only plain bytes."""

    _sendfile_compatible = constants._SendfileMode.FALLBACK
    secured: Any = None

    def get_extra_info(self, name: str, default: object = None) -> Any:
        if self.secured and name in _TLS_DETAILS:
            return _TLS_DETAILS[name](self.secured)
        return super().get_extra_info(name, default)

    def can_write_eof(self) -> bool:
        return not self.secured

    def write_eof(self) -> None:
        if self.secured:
            raise NotImplementedError
        super().write_eof()

    def _read_ready__on_eof(self) -> None:
        super()._read_ready__on_eof()
        if self.secured:
            self.close()


def _connection_of(sock: socket.socket) -> Connection:
    return descriptors.find(sock.fileno()).connection


class SocketLoop(_BaseLoop):  # type: ignore[misc]
    @cached_property
    def _transports(self) -> weakref.WeakValueDictionary[int, _Transport]:
        return weakref.WeakValueDictionary()

    def _make_socket_transport(self, sock: socket.socket, protocol: object, waiter: object = None) -> _Transport:
        self._ensure_fd_no_transport(sock)
        return _Transport(self, sock, protocol, waiter)

    async def getaddrinfo(self, host: str | None, port: str | int | None, **hints: int) -> list[Any]:
        """It does not wait, and so needs no thread."""
        return socket.getaddrinfo(host, port, **hints)

    def _sock_connect_cb(self, future: asyncio.Future[None], sock: socket.socket, address: object) -> None:
        """The usual one gets only the error's number, and would lose the host's message."""
        if future.done():
            return
        try:
            if error := _connection_of(sock).take_error():
                raise native(error)
        except OSError as failure:
            future.set_exception(failure)
        else:
            future.set_result(None)

    async def _secure(self, sock: socket.socket, secured: Any, timeout: float | None) -> None:
        seconds = constants.SSL_HANDSHAKE_TIMEOUT if timeout is None else timeout
        if seconds <= 0:
            raise ValueError(f"ssl_handshake_timeout should be a positive number, got {seconds}")
        secured._begin_handshake()
        number, ended = sock.fileno(), asyncio.Event()
        self._add_writer(number, ended.set)
        try:
            await asyncio.wait_for(ended.wait(), seconds)
        except TimeoutError:
            message = f"SSL handshake is taking longer than {seconds} seconds: aborting the connection"
            raise ConnectionAbortedError(message) from None
        finally:
            self._remove_writer(number)
        secured._end_handshake()

    async def _create_connection_transport(
        self,
        sock: socket.socket,
        protocol_factory: Callable[[], object],
        context: Any,
        server_hostname: str | None,
        server_side: bool = False,
        ssl_handshake_timeout: float | None = None,
        ssl_shutdown_timeout: float | None = None,
    ) -> Any:
        if not context:
            return await super()._create_connection_transport(sock, protocol_factory, None, None)
        if context is True:
            context = ssl.create_default_context()
            context.check_hostname = bool(server_hostname)
        sock.setblocking(False)
        try:
            secured = context._wrap_connection(_connection_of(sock), server_side, server_hostname)
            await self._secure(sock, secured, ssl_handshake_timeout)
        except BaseException:
            sock.close()
            raise
        protocol, waiter = protocol_factory(), self.create_future()
        transport = self._make_socket_transport(sock, protocol, waiter)
        transport.secured = secured
        try:
            await waiter
        except BaseException:
            transport.close()
            raise
        return transport, protocol

    async def start_tls(
        self,
        transport: Any,
        protocol: object,
        sslcontext: Any,
        *,
        server_side: bool = False,
        server_hostname: str | None = None,
        ssl_handshake_timeout: float | None = None,
        ssl_shutdown_timeout: float | None = None,
    ) -> Any:
        if not hasattr(sslcontext, "_wrap_connection"):
            raise TypeError(f"sslcontext is expected to be an instance of ssl.SSLContext, got {sslcontext!r}")
        if not isinstance(transport, _Transport):
            raise TypeError(f"transport {transport!r} is not supported by start_tls()")
        if transport.is_closing():
            raise ConnectionResetError("the transport is closed")
        sock = transport._sock
        secured = sslcontext._wrap_connection(_connection_of(sock), server_side, server_hostname)
        transport.pause_reading()
        try:
            await transport._make_empty_waiter()
            transport._reset_empty_waiter()
            await self._secure(sock, secured, ssl_handshake_timeout)
        except BaseException:
            transport.abort()
            raise
        transport.secured = secured
        transport.set_protocol(protocol)
        transport.resume_reading()
        return transport
